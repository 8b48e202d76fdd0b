name: Memory
on:
  pull_request:
    paths: ["graphs/**"]
permissions:
  contents: read
  pull-requests: write
concurrency:
  group: memory-${{ github.event.pull_request.number }}
  cancel-in-progress: true
jobs:
  review:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 2
      - uses: ./
