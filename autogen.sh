#!/bin/sh
cd "$(dirname "$0")" && mkdir -p config && exec autoreconf -fi
