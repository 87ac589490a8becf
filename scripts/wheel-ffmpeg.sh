#!/usr/bin/env bash
# Builds the FFmpeg that the wheel carries, into FOLDER/lib.
#   wheel-ffmpeg.sh FOLDER
set -euo pipefail

# FFmpeg takes the first decoder of a codec. Its own for AV1 only drives hardware, and libvpx is
# asked for by name, for WebM with transparency.
decoders=(
    h264 hevc libdav1d av1 vp8 vp9 libvpx_vp8 libvpx_vp9 mpeg1video mpeg2video mpegvideo mpeg4 h263
    'msmpeg4v[123]' 'wmv[123]' vc1 flv theora mjpeg mjpegb prores dnxhd cfhd dvvideo
    ffv1 ffvhuff huffyuv utvideo magicyuv qtrle rawvideo v210 r210
    png apng gif bmp tiff webp jpeg2000 jpegls exr dpx targa pam pbm pfm pgm pgmyuv ppm
    aac aac_latm ac3 eac3 mp2 mp2float mp3 mp3float opus vorbis flac alac amrnb amrwb
    'wmav[12]' 'pcm_*' adpcm_ima_wav adpcm_ima_qt adpcm_ms adpcm_g722 adpcm_g726 adpcm_g726le
)
parsers=(
    h264 hevc av1 vp3 vp8 vp9 mpegvideo mpeg4video h263 vc1 mjpeg dnxhd
    png gif bmp webp jpeg2000 dpx pnm aac aac_latm ac3 mpegaudio opus vorbis flac
)
demuxers=(
    mov matroska avi mpegts mpegps mxf flv live_flv asf ogg nut dv dhav ivf yuv4mpegpipe concat
    h264 hevc av1 obu m4v mpegvideo mjpeg mpjpeg rawvideo gif apng image2 image2pipe 'image_*_pipe'
    wav w64 aiff caf mp3 aac ac3 eac3 flac amr hls rtsp rtp sdp
)
protocols=(file pipe data crypto tcp udp tls http https httpproxy rtp srtp rtmp rtmps libsrt)
hardware=({h264,hevc,av1,vp8,vp9,mpeg1,mpeg2,mpeg4,mjpeg,vc1,wmv3}_nvdec)
encoders=(
    libopenh264 libvpx_vp9 h264_nvenc hevc_nvenc mpeg4 ffv1 prores_ks dnxhd png aac libopus
)
muxers=(mp4 mov matroska webm image2pipe)
# The first line is what syncview itself puts into graphs, or FFmpeg does to convert between formats.
filters=(
    null scale format setfield transpose hflip vflip yadif
    bwdif w3fdif estdif fieldorder crop pad rotate shear lenscorrection v360 fillborders
    setsar setdar setparams setrange colorspace tonemap lut lutrgb lutyuv lut1d lut3d curves negate
    hue colorbalance colorchannelmixer colorcontrast colorlevels colortemperature exposure normalize
    unsharp cas gblur avgblur median bilateral nlmeans atadenoise removegrain deband deblock deflicker
    noise tmix convolution edgedetect sobel erosion dilation geq drawbox drawgrid fade vignette
    split overlay blend hstack vstack xstack extractplanes shuffleplanes copy
)

# enable KIND NAME...
enable() {
    local IFS=,
    echo "--enable-$1=${*:2}"
}

exec "$(dirname "$0")/lgpl-ffmpeg.sh" "$1" \
    --enable-{zlib,gnutls,libsrt,libdav1d,libvpx,libopenh264,libopus,nvenc} \
    --enable-indev=v4l2 \
    "$(enable decoder "${decoders[@]}")" \
    "$(enable parser "${parsers[@]}")" \
    "$(enable demuxer "${demuxers[@]}")" \
    "$(enable protocol "${protocols[@]}")" \
    "$(enable hwaccel "${hardware[@]}")" \
    "$(enable encoder "${encoders[@]}")" \
    "$(enable muxer "${muxers[@]}")" \
    "$(enable filter "${filters[@]}")" \
    --enable-bsf=extract_extradata,h264_mp4toannexb,hevc_mp4toannexb
