# A scheduler, two workers and an S3 server on one machine. docs/clusters.md says more.
#   export S3_USER=... S3_PASSWORD=... RUN_AS=$(id -u):$(id -g)
#   export INPUTS=/path/to/inputs OUTPUTS=/path/to/outputs
#   docker compose -f deploy/compose.yaml up -d --build
#   docker compose -f deploy/compose.yaml run --rm --build client dla-store ingest s3://studies/my.zarr ...
name: dla-store

x-dla-store: &dla-store
  # No `image`: Compose would try to pull one of that name before it built this one.
  build: {context: .., dockerfile: deploy/Dockerfile}
  user: ${RUN_AS:-1000:1000}
  environment:
    AWS_ACCESS_KEY_ID: ${S3_USER:?choose a user name}
    AWS_SECRET_ACCESS_KEY: ${S3_PASSWORD:?choose a password of 8 characters or more}
    AWS_ENDPOINT_URL: http://minio:9000
    AWS_EC2_METADATA_DISABLED: "true"
    DASK_SCHEDULER_ADDRESS: tcp://scheduler:8786
  working_dir: /outputs
  volumes:
    - ${INPUTS:-./inputs}:/inputs:ro
    # Workers mount it too, since a pipeline may keep its downloads or its store here.
    - type: bind
      source: ${OUTPUTS:?name an existing folder for reports and tables}
      target: /outputs
      bind: {create_host_path: false}  # Docker would make one that only root can write to

services:
  scheduler:
    <<: *dla-store
    command: dask scheduler --host scheduler --port 8786 --dashboard-address scheduler:8787
    ports: ["127.0.0.1:8787:8787"]

  worker:
    <<: *dla-store
    command: dask worker tcp://scheduler:8786 --nthreads 2 --memory-limit 3GB --dashboard-address 127.0.0.1:0
    depends_on: [scheduler, minio]
    deploy: {replicas: 2}

  minio:
    image: ${MINIO_IMAGE:-quay.io/minio/minio:RELEASE.2025-09-07T16-13-09Z}
    # A folder of the data volume is a bucket.
    entrypoint: [sh, -c]
    command: ["mkdir -p /data/studies && exec minio server /data --address minio:9000"]
    environment:
      MINIO_ROOT_USER: ${S3_USER:?choose a user name}
      MINIO_ROOT_PASSWORD: ${S3_PASSWORD:?choose a password of 8 characters or more}
      MINIO_BROWSER: "off"
      MINIO_UPDATE: "off"
    ports: ["127.0.0.1:9000:9000"]
    volumes: ["studies:/data"]

  client:
    <<: *dla-store
    profiles: [client]
    depends_on: [worker]

volumes:
  studies:
