#!/usr/bin/env bash
# Measures a release build beside its peers, on inputs that it makes. Prints Markdown tables.
#   [ROUNDS=5] [INPUTS='2 4 16 64'] bench.sh BUILD_DIR [peers] [sparse] [memory] [synchronizer] [viewer] [offsets] [shards] [soak]
set -euo pipefail

build=$(realpath "$1")
scripts=$(realpath "$(dirname "$0")")
shift
export PATH="$build:$PATH" GST_PLUGIN_PATH="$build"
rounds=${ROUNDS:-5}
work=$(mktemp -d)
started=()
trap 'kill "${started[@]}" 2>/dev/null; rm -rf "$work"' EXIT
cd "$work"

median() { sort -n | awk '{ values[NR] = $1 } END { print values[int((NR + 1) / 2)] }'; }

# measure NAME COMMAND...: the median CPU time, wall time and peak memory.
measure() {
    local name=$1
    shift
    for _ in $(seq "$rounds"); do
        /usr/bin/time -o times -f '%U %S %e %M' "$@" >/dev/null 2>log || { cat log >&2; exit 1; }
        awk '{ printf "%.2f %.2f %d\n", $1 + $2, $3, $4 / 1024 }' times
    done >runs
    echo "| $name | $(cut -d' ' -f1 runs | median) | $(cut -d' ' -f2 runs | median) | $(cut -d' ' -f3 runs | median) |"
}

heading() { printf '\n| %s | CPU s | Wall s | Peak MiB |\n| --- | --: | --: | --: |\n' "$1"; }

ffmpeg="ffmpeg -nostdin -v error"
$ffmpeg -f lavfi -i testsrc2=s=1920x1080:r=30:d=3 -c:v libx264 -preset veryfast -b:v 6M -g 90 -pix_fmt yuv420p a.mp4
$ffmpeg -stream_loop 9 -i a.mp4 -c copy long.mp4

# screen: starts an X server, and sets DISPLAY.
screen() {
    [ ! -s display ] || return 0
    Xvfb -displayfd 1 -nolisten tcp -noreset -screen 0 1920x1080x24 >display 2>/dev/null &
    started+=($!)
    until [ -s display ]; do sleep 0.1; done
    DISPLAY=":$(cat display)"
    export DISPLAY
}

peers() {
    python3 -m venv opencv
    opencv/bin/pip install --quiet opencv-python-headless
    opencv/bin/python -c 'import cv2; print("OpenCV", cv2.__version__)'
    # glvideomixer needs a display for its context.
    screen
    # shellcheck disable=SC2086
    python3 -B "$scripts/bench_peers.py" "$work/opencv/bin/python" "$build/../performance.svg" ${INPUTS:-}
    echo "The chart is in $(realpath "$build/../performance.svg")."
}

sparse() {
    heading "30 s with a keyframe every 3 s, to 224x224 tensors"
    for rate in 30 1 1/10; do
        measure "syncview at $rate a second" syncview tensors long.mp4 --fps $rate --size 224x224 --backend cpu --discard
        measure "FFmpeg at $rate a second" $ffmpeg -i long.mp4 \
            -vf fps=$rate,scale=224:126:flags=bilinear,pad=224:224:0:49,format=gbrpf32le -f null -
    done
}

synchronizer() { "$build/examples/sync_speed"; }

offsets() {
    python3 -m venv finder
    finder/bin/pip install --quiet audio-offset-finder
    "$build/../venv/bin/python" "$scripts/bench_offsets.py" finder/bin/audio-offset-finder
}

soak() { python3 "$scripts/bench_soak.py" "${MINUTES:-20}"; }

shards() {
    local rounds=1
    $ffmpeg -i a.mp4 -s 640x360 -c:v libx264 -preset veryfast -g 90 small.mp4
    $ffmpeg -stream_loop 199 -i small.mp4 -c copy ten.mp4
    heading "Ten minutes of 360p to tensors"
    for cadence in "" --unique; do
        local job="syncview tensors ten.mp4 ten.mp4 --offset 1=0.1 --size 224x224 --backend cpu --discard $cadence"
        measure "One run $cadence" sh -c "$job"
        measure "8 shards $cadence" sh -c "for n in 0 1 2 3 4 5 6 7; do $job --shard \$n/8 || exit; done"
    done
}

memory() {
    local rounds=1
    heading "Length and offset"
    measure "3 s" syncview a.mp4 a.mp4 --discard
    measure "30 s" syncview long.mp4 long.mp4 --discard
    measure "3 s, offset 3 s" syncview a.mp4 a.mp4 --offset 1=3 --discard
    measure "3 s, offset 30 s" syncview a.mp4 a.mp4 --offset 1=30 --discard
    for rows in 100000 10000000; do
        seq "$rows" | awk 'BEGIN { print "time_ms,x,y" } { print $1 "," $1 % 7 ".5," $1 % 11 }' >table.csv
        measure "A table of $rows rows" syncview sets table.csv --fps 1
    done
}

# press KEY COUNT: the median milliseconds from a key to its set being ready to draw, and to its having been drawn.
press() {
    for _ in $(seq "$2"); do
        local before
        before=$(grep -c '^drew' trace)
        xdotool key "$1"
        while [ "$(grep -c '^drew' trace)" = "$before" ]; do sleep 0.1; done
        awk '/^drew/ { last = $9 " " $5 } END { print last }' trace
        sleep 0.4
    done >runs
    echo "$(cut -d' ' -f1 runs | median) | $(cut -d' ' -f2 runs | median)"
}

viewer() {
    screen
    SYNCVIEW_TRACE=1 syncview long.mp4 long.mp4 >/dev/null 2>trace &
    started+=($!)
    until grep -q '^drew' trace; do sleep 0.1; done
    xdotool search --name syncview windowfocus --sync key period Home
    sleep 2
    printf '\n| The viewer, two 1080p inputs | Set ready, ms | Drawn, ms |\n| --- | --: | --: |\n'
    echo "| First picture | $(awk '/^drew/ { print $9 " | " $5; exit }' trace) |"
    echo "| Step forward | $(press period 9) |"
    echo "| Step back, cached | $(press comma 7) |"
    echo "| Nudge by a frame | $(press minus 5) |"
    echo "| Seek to 1 s after a keyframe | $(press Up 1) |"
    echo "| Seek to 2 s after a keyframe | $(press Up 1) |"
}

[ $# -gt 0 ] || set -- peers sparse memory synchronizer offsets shards viewer
for part in "$@"; do "$part"; done
