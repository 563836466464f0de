#!/bin/bash
# A switch's marks and trims are counted for the peer and for its paths.
source "${0%/*}/common.sh"

start_stream
await_shown 'the sender has both' "$stream_peer | .counters.marks_received > 0 and .counters.lost_by_trim > 0 and
  ([.paths[].counters.marks_received] | add > 0) and ([.paths[].counters.lost_by_trim] | add) == .counters.lost_by_trim"
await_shown 'the receiver knows whose packets were trimmed' '[.jobs[].endpoints[].peers[].counters.trims_received] | add > 0'
end_stream
