# From the repository's root: docker build -f deploy/Dockerfile -t dla-store .
FROM python:3.14-slim
COPY pyproject.toml constraints.txt README.md LICENSE /source/
COPY dla_store /source/dla_store
RUN pip install --no-cache-dir -c /source/constraints.txt "/source[s3,formats,sift]"
# Compose runs the image as the host's user, who must also be able to write caches here.
RUN useradd --create-home --uid 1000 dla && chmod 1777 /home/dla
USER 1000
WORKDIR /home/dla
ENV HOME=/home/dla NUMBA_CACHE_DIR=/home/dla/.cache/numba
CMD ["dla-store", "--help"]
