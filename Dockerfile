# One image for every service: `docker run tender run queue`.
FROM node:24-alpine AS build
WORKDIR /src
COPY .npmrc package.json package-lock.json ./
RUN npm ci --ignore-scripts
COPY . .
RUN sh scripts/prepare

FROM node:24-alpine
COPY --from=build /src/dist/tender.mjs /src/dist/THIRD-PARTY-LICENSES.txt /opt/tender/dist/
COPY --from=build /src/dist/console /opt/tender/dist/console
# A new volume takes its owner from the folder that it covers.
RUN mkdir /var/lib/tender /var/lib/tender-host && chown 1000:1000 /var/lib/tender /var/lib/tender-host
USER 1000:1000
# The flags are those of bin/tender.
ENTRYPOINT ["node", "--max-semi-space-size=16", "--heap-growing-percent=50", "/opt/tender/dist/tender.mjs"]
CMD ["--help"]
