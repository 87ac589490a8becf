#!/usr/bin/env bash
# Makes the demo files: one scene with a beep each second, encoded well (left.mp4) and badly (right.mp4), and a table of
# sensor readings that goes with it (imu.csv).
set -euo pipefail
cd "$(dirname "$0")"

# The background is a zoom into a fractal, whose fine detail shows what an encoder loses.
fractal='mandelbrot=s=640x360:r=30:start_scale=0.02:end_scale=0.0006:end_pts=180:maxiter=500:inner=black'
# These curves turn its greys into colours, from dark blue through orange to cream.
red_curve='0/0.02 0.4/0.08 0.7/0.95 1/1'
green_curve='0/0.04 0.4/0.45 0.7/0.7 1/0.97'
blue_curve='0/0.16 0.4/0.62 0.7/0.35 1/0.85'
background="$fractal,format=gray,format=gbrp,curves=r=$red_curve:g=$green_curve:b=$blue_curve"

# The ball is a white square that is transparent outside a circle.
ball='color=white:s=32x32:r=30,format=rgba,geq=r=255:g=255:b=255:a=255*clip(15-hypot(X-15.5\,Y-15.5)\,0\,1)'
# It bounces from left to right, and lands on every beep.
bounce='overlay=x=20+t*95:y=H-h-8-220*abs(sin(PI*t)):format=gbrp'
picture="${background}[back];${ball}[ball];[back][ball]$bounce,scale=out_color_matrix=bt709,format=yuv420p"

# A tone of 660 Hz starts on each second and fades quickly.
beeps='aevalsrc=0.4*sin(2*PI*660*t)*exp(-25*mod(t\,1)):s=48000'

# encode CRF FILE: a higher CRF gives a worse picture.
encode() {
    local crf=$1 file=$2
    ffmpeg -nostdin -v error -y -filter_complex "$picture;$beeps" -t 6 \
        -c:v libx264 -preset slow -crf "$crf" -g 60 -colorspace bt709 -color_primaries bt709 -color_trc bt709 \
        -c:a aac -b:a 32k -fflags +bitexact -movflags +faststart "$file"
}
encode 36 left.mp4
encode 45 right.mp4

# What a sensor in the ball would read, a hundred times a second.
awk 'BEGIN {
    pi = atan2(0, -1)
    rows_per_second = 100
    peak_height = 1.2

    print "time [s],height [m],speed [m/s],spin [rad/s]"
    for (row = 0; row < 6 * rows_per_second; row++) {
        # Each bounce takes a second, and is half of a sine wave.
        phase = pi * (row % rows_per_second) / rows_per_second
        height = peak_height * sin(phase)
        speed = peak_height * pi * cos(phase)
        spin = 6 * exp(-row / 300) * cos(row / 9)
        printf "%.2f,%.3f,%.3f,%.3f\n", row / rows_per_second, height, speed, spin
    }
}' >imu.csv
