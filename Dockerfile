# The `heart` command, with both database drivers and the example jobs. docs/operations.md says how to run it, and how to add your jobs.

# The full image has the compiler that better-sqlite3 needs when it finds no prebuilt binary.
FROM node:24-bookworm AS build
WORKDIR /app
COPY package.json package-lock.json ./
# Dependencies are installed before the source is copied, so that this layer stays cached when the source changes.
# The `prepare` script is removed because it would try to build without the source.
RUN npm pkg delete scripts.prepare && npm ci
COPY . .
RUN npm run build
# The drivers become dependencies, at their installed versions, so that pruning keeps them and --store can name either.
RUN for driver in better-sqlite3 pg; do \
    npm pkg set "dependencies.$driver=$(node -p "require('./node_modules/$driver/package.json').version")"; \
  done \
  && npm pkg delete devDependencies peerDependencies peerDependenciesMeta scripts \
  && npm prune --no-audit --no-fund

FROM node:24-bookworm-slim
ENV NODE_ENV=production
WORKDIR /app
COPY --from=build /app/package.json ./
COPY --from=build /app/node_modules node_modules
COPY --from=build /app/dist dist
COPY examples/jobs.js examples/
# /data is created for `node` because a new volume inherits the owner of the folder that it is mounted on.
RUN chmod +x dist/cli/main.js \
  && ln -s /app/dist/cli/main.js /usr/local/bin/heart \
  && install -d -o node -g node /data
USER node
ENTRYPOINT ["heart"]
CMD ["serve"]
