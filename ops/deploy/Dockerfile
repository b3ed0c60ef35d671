# From the project's root: docker build -f ops/deploy/Dockerfile -t commons-arbiter .
FROM python:3.13-slim

# With a Redis of its own, the image also runs alone.
RUN apt-get update \
    && apt-get install -y --no-install-recommends redis-server \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --system --create-home arbiter \
    && install -d -o arbiter -m 700 /data /record

COPY pyproject.toml requirements.lock README.md /src/
COPY arbiter /src/arbiter
COPY docs /src/docs
COPY engine /src/engine
COPY workers /src/workers
RUN pip install --no-cache-dir --constraint /src/requirements.lock "/src[postgres]"

USER arbiter
ENV ARBITER_DATA=/data ARBITER_HOST=0.0.0.0 ARBITER_LOG_FORMAT=json NUMBA_CACHE_DIR=/home/arbiter/numba
VOLUME /data
EXPOSE 8080
ENTRYPOINT ["arbiter"]
CMD ["serve"]
