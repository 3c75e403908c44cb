# From the repository's root: docker build -f deploy/Dockerfile -t dla-store .
FROM python:3.12-slim
COPY pyproject.toml constraints.txt README.md LICENSE /source/
COPY dla_store /source/dla_store
RUN pip install --no-cache-dir -c /source/constraints.txt "/source[s3,formats,sift]"
RUN useradd --create-home --uid 1000 dla
USER 1000
WORKDIR /home/dla
ENV HOME=/home/dla NUMBA_CACHE_DIR=/home/dla/.cache/numba
CMD ["dla-store", "--help"]
