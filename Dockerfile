FROM python:3.11-slim

COPY . /src
RUN pip install --no-cache-dir -c /src/constraints.txt /src \
    && useradd --create-home linkclerk \
    && install -d -o linkclerk -m 700 /data /ledger

USER linkclerk
WORKDIR /data
ENV LINKCLERK_HOME=/data LINKCLERK_LEDGER=/ledger LINKCLERK_LOG_LEVEL=info PYTHONUNBUFFERED=1
EXPOSE 8000
CMD ["linkclerk", "serve", "--host", "0.0.0.0"]
