FROM python:3.13-slim AS base

# numba's cache holds machine code for one named processor, by default the one that compiled it. Naming a
# baseline lets the image's kernels serve on any machine. If all of yours have AVX2, x86-64-v3 uses it.
ARG CPU=generic
ENV PATH=/opt/briareus/bin:$PATH \
    NUMBA_CACHE_DIR=/var/cache/briareus \
    NUMBA_CPU_NAME=$CPU \
    NUMBA_CPU_FEATURES="" \
    PYTHONUNBUFFERED=1


FROM base AS build

COPY . /source
RUN python -m venv /opt/briareus \
    && pip install --no-cache-dir --constraint /source/constraints.txt /source
RUN python -m briareus.precompile


FROM base

RUN useradd --system --uid 10001 --user-group --home-dir /data briareus \
    && install -d -o briareus -g briareus /data
COPY --from=build /opt/briareus /opt/briareus
COPY --from=build --chown=briareus:briareus /var/cache/briareus /var/cache/briareus

USER 10001
WORKDIR /data
EXPOSE 8000
ENTRYPOINT ["briareus"]
CMD ["serve", "--host", "0.0.0.0"]
