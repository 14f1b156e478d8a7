ARG PYTHON_IMAGE=python:3.11-slim

FROM ${PYTHON_IMAGE} AS build
WORKDIR /src
COPY pyproject.toml README.md LICENSE ./
COPY doris_admin_operator doris_admin_operator
COPY sql sql
COPY examples examples
RUN python -m venv --without-pip /opt/operator \
    && python -m pip --python /opt/operator/bin/python install --no-cache-dir .

FROM ${PYTHON_IMAGE}
COPY --from=build /opt/operator /opt/operator
# kopf asks for the user's name, and an id that OpenShift assigns is in no passwd file.
ENV PATH=/opt/operator/bin:$PATH PYTHONUNBUFFERED=1 USER=operator HOME=/tmp
# Numeric, so that the kubelet can check runAsNonRoot.
USER 65532:65532
ENTRYPOINT ["doris-admin-operator"]
CMD ["--help"]
