# Shell functions that stand in for what the manual's commands need and a test cannot have.

# The targets are run by `make test` itself and by scripts/ship.sh. Here they only have to exist.
make() { command make --directory "$ROOT" --dry-run MAKE=true "$@" >/dev/null; }

# `cargo run --example NAME ...`, which has been built already. It gets the stand-in CUDA driver.
cargo() {
    [ "$1 $2" = "run --example" ]
    LD_LIBRARY_PATH=$STAND_IN "$EXAMPLES/$3" "${@:4}"
}

python() { "$VENV/python" "$@"; }

# Runs a job at once, and an array's elements one after another.
sbatch() {
    local word last=
    for word; do [[ $word != --array=0-* ]] || last=${word#*0-}; done
    [ -n "$last" ] || { sh -c "${*: -1}"; return; }
    for n in $(seq 0 "$last"); do
        SLURM_ARRAY_TASK_ID=$n SLURM_ARRAY_TASK_MIN=0 SLURM_ARRAY_TASK_MAX=$last SLURM_ARRAY_TASK_STEP=1 \
            SLURM_ARRAY_TASK_COUNT=$((last + 1)) sh -c "${*: -1}" >&2 || return
    done
    echo 1
}

qsub() {
    local script folder=$PWD
    script=$(cat)
    [ "$1" = -J ]
    for n in $(seq "${2%-*}" "${2#*-}"); do (cd / && PBS_O_WORKDIR=$folder PBS_ARRAY_INDEX=$n sh -c "$script") || return; done
}
