name: test

on:
  push:
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    # The tests hold results of Debian 12's DNS servers, and the lab needs namespaces.
    container:
      image: rust:1.94-bookworm
      options: --privileged
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - run: .ci/run
