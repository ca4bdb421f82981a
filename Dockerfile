FROM node:22-bookworm-slim AS build
WORKDIR /opt/muster
COPY package.json package-lock.json .npmrc ./
RUN npm ci --ignore-scripts
COPY . .
RUN npm run build && npm prune --omit=dev --ignore-scripts

FROM node:22-bookworm-slim
# tini reaps what agents' commands leave behind, which Node as process 1 would not.
RUN apt-get update \
  && apt-get install -y --no-install-recommends bubblewrap ca-certificates git git-lfs openssh-client tini \
  && rm -rf /var/lib/apt/lists/* \
  && install -d -o node -g node -m 700 /var/lib/muster \
  && ln -s /opt/muster/bin/muster.js /usr/local/bin/muster
COPY --from=build /opt/muster/package.json /opt/muster/LICENSE /opt/muster/
COPY --from=build /opt/muster/node_modules /opt/muster/node_modules
COPY --from=build /opt/muster/bin /opt/muster/bin
COPY --from=build /opt/muster/dist /opt/muster/dist

ENV LANG=C.UTF-8 MUSTER_DATA_DIR=/var/lib/muster MUSTER_HOST=0.0.0.0
USER node
WORKDIR /home/node
VOLUME /var/lib/muster
EXPOSE 7420
ENTRYPOINT ["tini", "--", "muster"]
CMD ["serve"]
