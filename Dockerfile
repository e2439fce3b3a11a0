FROM python:3.11-slim AS build
WORKDIR /source
COPY . .
# Optional parts, with commas between: ocr, embeddings.
ARG EXTRAS=""
# The wheel's build hook brings its own Node and builds the browser code.
RUN python -m venv /opt/handrail \
    && /opt/handrail/bin/pip install --no-cache-dir --constraint constraints.txt ".[$EXTRAS]"

FROM python:3.11-slim
RUN useradd --uid 10001 --create-home handrail \
    && install --directory --owner handrail --group handrail --mode 700 /data
COPY --from=build /opt/handrail /opt/handrail
ENV PATH=/opt/handrail/bin:$PATH HANDRAIL_DATA=/data PYTHONUNBUFFERED=1
USER 10001
WORKDIR /data
VOLUME /data
EXPOSE 8000
CMD ["handrail", "serve", "--host", "0.0.0.0", "--port", "8000"]
