# The sidecar's image. From the root of a clone:
#   npm pack --pack-destination examples/deploy
#   docker build --tag registry.example/graupel examples/deploy
# Run "graupel init" on the store once, before the first start. A container that did so itself would hide a wrong URL.
FROM node:24-slim

# Your store's driver, such as pg, mysql2, ioredis, mongodb or @kubernetes/client-node. etcd needs none.
ARG DRIVER=pg

WORKDIR /opt/graupel
COPY graupel-*.tgz graupel.tgz
RUN npm install --prefix . --ignore-scripts --no-audit --no-fund --cache .cache ./graupel.tgz $DRIVER && rm -r .cache
ENV PATH=/opt/graupel/node_modules/.bin:$PATH
# On a host with much memory, Node 24 would let its young generation alone grow to 128 MiB.
ENV NODE_OPTIONS=--max-semi-space-size=16

# The image's user "node". By number, since Kubernetes cannot tell from a name that it is not root.
USER 1000:1000
EXPOSE 7669 7670

# It needs GRAUPEL_STORE and GRAUPEL_TOKEN. With no shell in between, SIGTERM reaches it, and it hands back its node.
ENTRYPOINT ["graupel"]
CMD ["serve", "--host", "0.0.0.0", "--port", "7669", "--resp-port", "7670"]
