FROM python:3.11-slim

COPY . /src
# numba reads its cache only where it may also write, and `docker run --user` may name any user.
ENV NUMBA_CACHE_DIR=/var/cache/linkclerk
RUN pip install --no-cache-dir -c /src/constraints.txt /src \
    && linkclerk warm-up \
    && chmod -R a+rwX "$NUMBA_CACHE_DIR" \
    && useradd --create-home linkclerk \
    && install -d -o linkclerk -m 700 /data /ledger

USER linkclerk
WORKDIR /data
ENV LINKCLERK_HOME=/data LINKCLERK_LEDGER=/ledger LINKCLERK_LOG_LEVEL=info PYTHONUNBUFFERED=1
EXPOSE 8000
CMD ["linkclerk", "serve", "--host", "0.0.0.0"]
