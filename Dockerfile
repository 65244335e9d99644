FROM python:3.11-slim AS build
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
RUN python -m venv /opt/venv
WORKDIR /src
# requirements.txt only pins versions: it lists the development tools too.
# Until the sources are copied the package is empty, so a change to them reuses this layer.
COPY pyproject.toml README.md requirements.txt ./
RUN /opt/venv/bin/pip install -c requirements.txt '.[gateway,crewai,console,openfeature]'
COPY services ./services
RUN /opt/venv/bin/pip install --no-deps --force-reinstall .
# Dependencies bring uv and coverage, which the services never import.
RUN /opt/venv/bin/pip uninstall -y uv coverage

FROM python:3.11-slim
ENV PATH=/opt/venv/bin:$PATH PYTHONUNBUFFERED=1
RUN useradd --uid 10001 --create-home gateway
COPY --from=build /opt/venv /opt/venv
USER 10001
WORKDIR /home/gateway
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=8s --start-period=90s \
    CMD ["python", "-c", "import httpx; httpx.get('http://127.0.0.1:8000/health', trust_env=False).raise_for_status()"]
ENTRYPOINT ["agent-gateway", "serve", "--host", "0.0.0.0", "--port", "8000"]
