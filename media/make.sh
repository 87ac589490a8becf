#!/usr/bin/env bash
# Makes the demo clips: one scene with a beep each second, encoded well (left.mp4) and badly (right.mp4).
set -euo pipefail
cd "$(dirname "$0")"

fractal='mandelbrot=s=640x360:r=30:start_scale=0.02:end_scale=0.0006:end_pts=180:maxiter=500:inner=black'
grade='format=gray,format=gbrp,curves=r=0/0.02 0.4/0.08 0.7/0.95 1/1:g=0/0.04 0.4/0.45 0.7/0.7 1/0.97:b=0/0.16 0.4/0.62 0.7/0.35 1/0.85'
ball='color=white:s=32x32:r=30,format=rgba,geq=r=255:g=255:b=255:a=255*clip(15-hypot(X-15.5\,Y-15.5)\,0\,1)'
# The ball lands on every beep.
scene="$fractal,$grade[back];$ball[ball];[back][ball]overlay=x=20+t*95:y=H-h-8-220*abs(sin(PI*t)):format=gbrp"
beeps='aevalsrc=0.4*sin(2*PI*660*t)*exp(-25*mod(t\,1)):s=48000'

encode() {
    ffmpeg -nostdin -v error -y -filter_complex "$scene,scale=out_color_matrix=bt709,format=yuv420p;$beeps" -t 6 \
        -c:v libx264 -preset slow -crf "$1" -g 60 -colorspace bt709 -color_primaries bt709 -color_trc bt709 \
        -c:a aac -b:a 32k -fflags +bitexact -movflags +faststart "$2"
}
encode 36 left.mp4
encode 45 right.mp4

# What a sensor in the ball would say, a hundred times a second.
awk 'BEGIN {
    pi = atan2(0, -1)
    print "time [s],height [m],speed [m/s],spin [rad/s]"
    for (n = 0; n < 600; n++) {
        phase = pi * (n % 100) / 100
        printf "%.2f,%.3f,%.3f,%.3f\n", n / 100, 1.2 * sin(phase), 1.2 * pi * cos(phase), 6 * exp(-n / 300) * cos(n / 9)
    }
}' >imu.csv
