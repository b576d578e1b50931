#!/bin/sh
echo "$(uname -n) is up at $RUNNER_SLOT"
