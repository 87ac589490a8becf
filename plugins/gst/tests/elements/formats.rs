//! Every format of `compositor`'s own templates, going in and coming out.

use gst::prelude::*;
use gst_video::{VideoFormat, VideoFormatInfo, VideoFrameRef, VideoInfo};

use crate::support::{self, TestPipeline, template_formats, video_info};

const BACKENDS: [&str; 2] = ["cpu", "gpu"];

/// Formats that are read and drawn in different ways. The slow tests go through all.
const ONE_OF_EACH_KIND: [&str; 6] = ["RGB", "YUY2", "I420_10LE", "v210", "A444_10LE", "RGB8P"];

fn format_info(format: &str) -> VideoFormatInfo {
    support::init();
    VideoFormatInfo::from_format(VideoFormat::from_string(format))
}

fn first_sample(description: &str) -> gst::Sample {
    let pipeline = TestPipeline::launch(description);
    pipeline.play_samples().swap_remove(0)
}

/// A picture as GStreamer unpacks it: alpha and three colours for each pixel, in 16 bits each.
fn unpacked(sample: &gst::Sample) -> Vec<u16> {
    let info = video_info(sample);
    let format = if info.is_rgb() {
        VideoFormat::Argb64
    } else {
        VideoFormat::Ayuv64
    };
    let wide_info = VideoInfo::builder(format, info.width(), info.height())
        .fps(info.fps())
        .build()
        .unwrap();
    let mut config = gst_video::VideoConverterConfig::new();
    config.set_matrix_mode(gst_video::VideoMatrixMode::None);
    config.set_chroma_mode(gst_video::VideoChromaMode::None);
    config.set_dither_method(gst_video::VideoDitherMethod::None);
    let converter = gst_video::VideoConverter::new(&info, &wide_info, Some(config)).unwrap();

    let mut wide = gst::Buffer::with_size(wide_info.size()).unwrap();
    let source = VideoFrameRef::from_buffer_ref_readable(sample.buffer().unwrap(), &info).unwrap();
    let mut target = VideoFrameRef::from_buffer_ref_writable(wide.make_mut(), &wide_info).unwrap();
    converter.frame_ref(&source, &mut target);

    let samples = target.plane_data(0).unwrap().as_chunks().0;
    let mut samples: Vec<u16> = samples.iter().copied().map(u16::from_ne_bytes).collect();
    // A format without alpha may have unused bits in its place, which can hold anything.
    if !info.has_alpha() {
        let alphas = samples.iter_mut().step_by(4);
        alphas.for_each(|alpha| *alpha = u16::MAX);
    }
    samples
}

/// A gradient, with a see-through one over a corner of it and the background beside it.
fn composite(element: &str, input: &str, output: &str) -> gst::Sample {
    first_sample(&format!(
        "{element} name=e background=black sink_1::xpos=48 sink_1::ypos=32 sink_1::alpha=0.5 \
             ! video/x-raw,format={output} ! appsink name=out_0 sync=false \
         videotestsrc num-buffers=1 pattern=gradient \
             foreground-color=0xffc09050 background-color=0xff5060a0 \
             ! video/x-raw,format={input},width=96,height=64 ! e.sink_0 \
         videotestsrc num-buffers=1 pattern=gradient \
             foreground-color=0xff60b070 background-color=0xffa05080 \
             ! video/x-raw,format={input},width=96,height=64 ! e.sink_1"
    ))
}

/// One step of a format's coarsest colour, in 16 bits. A palette has six levels of each.
fn coarsest_step(format: &str) -> u16 {
    let info = format_info(format);
    if info.has_palette() {
        return u16::MAX / 5;
    }
    1 << (16 - info.depth().iter().take(3).min().unwrap())
}

/// Says how the back ends differ from `compositor`, if they do.
fn differences_from_compositor(input: &str, output: &str) -> Vec<String> {
    // The conversions and the blends round differently, by a few 8-bit steps. Where chroma is
    // resampled, more differs at the pictures' edges.
    const ROUNDING: u16 = 4 << 8;
    const SAMPLES_PER_OUTLIER: usize = 40;

    let theirs = composite("compositor", input, output);
    let their_samples = unpacked(&theirs);
    let tolerance = ROUNDING + coarsest_step(output);
    let mut faults = Vec::new();
    for backend in BACKENDS {
        let context = format!("{input} to {output} on the {backend}");
        let ours = composite(&format!("synccompositor backend={backend}"), input, output);
        assert_eq!(video_info(&ours), video_info(&theirs), "{context}");

        let pairs = unpacked(&ours).into_iter().zip(&their_samples);
        let outliers = pairs.filter(|(ours, theirs)| ours.abs_diff(**theirs) > tolerance);
        let outliers = outliers.count();
        let total = their_samples.len();
        if outliers * SAMPLES_PER_OUTLIER > total {
            faults.push(format!("{context}: {outliers} of {total} samples differ"));
        }
    }
    faults
}

/// Sends random values of every bit through at their own size, and gives the largest error in 16
/// bits.
fn worst_error_of_noise(format: &str, backend: &str) -> u16 {
    let info = VideoInfo::builder(VideoFormat::from_string(format), 96, 64)
        .fps(gst::Fraction::new(25, 1))
        .build()
        .unwrap();
    let caps = info.to_caps().unwrap();
    let input = gst::Sample::builder()
        .buffer(&noise(&info))
        .caps(&caps)
        .build();

    let pipeline = TestPipeline::launch(&format!(
        "appsrc name=in format=time ! synccompositor backend={backend} sink_0::operator=source \
         ! appsink name=out_0 sync=false"
    ));
    pipeline.element("in").set_property("caps", &caps);
    pipeline.feed("in", input.buffer_owned());
    let output = pipeline.play_samples().swap_remove(0);
    assert_eq!(video_info(&output).format(), info.format());

    let pairs = unpacked(&output).into_iter().zip(unpacked(&input));
    pairs.map(|(got, sent)| got.abs_diff(sent)).max().unwrap()
}

/// A picture of random values. GStreamer packs it, so that the unused bits are zero.
fn noise(info: &VideoInfo) -> gst::Buffer {
    let unpack_format = info.format_info().unpack_format();
    let wide_info = VideoInfo::builder(unpack_format, info.width(), info.height())
        .fps(info.fps())
        .build()
        .unwrap();
    let mut bytes = vec![0; wide_info.size()];
    fastrand::Rng::with_seed(1).fill(&mut bytes);
    let wide = gst::Buffer::from_mut_slice(bytes);

    let mut config = gst_video::VideoConverterConfig::new();
    config.set_matrix_mode(gst_video::VideoMatrixMode::None);
    config.set_chroma_mode(gst_video::VideoChromaMode::None);
    let converter = gst_video::VideoConverter::new(&wide_info, info, Some(config)).unwrap();

    let mut buffer = support::buffer_at(gst::ClockTime::ZERO, vec![0; info.size()]);
    let source = VideoFrameRef::from_buffer_ref_readable(&wide, &wide_info).unwrap();
    let mut target = VideoFrameRef::from_buffer_ref_writable(buffer.make_mut(), info).unwrap();
    converter.frame_ref(&source, &mut target);
    drop(target);
    buffer
}

/// Says where a format is less precise than the manual has it.
fn losses_of_bits(format: &str) -> Vec<String> {
    let info = format_info(format);
    let is_subsampled = info.is_yuv() && info.w_sub()[1] > 0;
    let has_softened_chroma = is_subsampled && (info.has_alpha() || format == "v216");
    if has_softened_chroma || info.has_palette() {
        return Vec::new();
    }
    let tolerance = if info.depth()[0] == 16 { 4 } else { 0 };
    let loss = |backend: &&str| {
        let error = worst_error_of_noise(format, backend);
        (error > tolerance).then(|| format!("{format} on the {backend}: off by {error}"))
    };
    BACKENDS.iter().filter_map(loss).collect()
}

/// Tries all the formats before it fails, since a fault seldom has just one.
fn assert_no_faults(
    formats: impl IntoIterator<Item = impl AsRef<str>>,
    faults_of: impl Fn(&str) -> Vec<String>,
) {
    let formats = formats.into_iter();
    let faults: Vec<_> = formats.flat_map(|it| faults_of(it.as_ref())).collect();
    assert!(faults.is_empty(), "{faults:#?}");
}

#[test]
fn the_templates_have_all_of_compositors_formats() {
    for template in ["sink_%u", "src"] {
        let ours = template_formats("synccompositor", template);
        let mut missing = template_formats("compositor", template);
        assert!(missing.len() > 100, "{template}");
        missing.retain(|format| !ours.contains(format));
        assert_eq!(missing, [""; 0], "{template}");
    }
}

#[test]
fn each_kind_of_output_is_like_compositors() {
    assert_no_faults(ONE_OF_EACH_KIND, |format| {
        differences_from_compositor(format, format)
    });
}

#[test]
fn each_kind_of_format_keeps_its_bits() {
    assert_no_faults(ONE_OF_EACH_KIND, losses_of_bits);
}

#[test]
fn a_grey_input_does_not_take_the_colour_from_another() {
    let sample = first_sample(
        "synccompositor name=e ! appsink name=out_0 sync=false \
         videotestsrc num-buffers=1 ! video/x-raw,format=GRAY8,width=96,height=64 ! e.sink_0 \
         videotestsrc num-buffers=1 ! video/x-raw,format=I420,width=16,height=16 ! e.sink_1",
    );
    assert_eq!(video_info(&sample).format(), VideoFormat::I420);
}

#[test]
fn max_threads_has_compositors_range_and_leaves_the_picture_alone() {
    support::init();
    let [ours, theirs] = ["synccompositor", "compositor"].map(|factory| {
        let element = gst::ElementFactory::make(factory).build().unwrap();
        let spec = element.find_property("max-threads").unwrap();
        let spec = spec.downcast::<gst::glib::ParamSpecUInt>().unwrap();
        spec.minimum()..=spec.maximum()
    });
    assert_eq!(ours, theirs);

    // The converter gives a thread no fewer than 200 rows.
    let pictures = [1, 0, 2, i32::MAX].map(|max_threads| {
        support::bytes(&first_sample(&format!(
            "videotestsrc num-buffers=1 ! video/x-raw,format=I420,width=64,height=602 \
             ! synccompositor max-threads={max_threads} ! video/x-raw,format=I420_10BE \
             ! appsink name=out_0 sync=false"
        )))
    });
    assert!(pictures.iter().all(|picture| *picture == pictures[0]));
}

mod slow {
    use super::*;

    /// A format of the same model and range, so that `compositor` converts no colour. It refuses
    /// to drop alpha.
    fn plain_kin(format: &str) -> &'static str {
        let info = format_info(format);
        match (info.is_rgb(), info.has_alpha()) {
            _ if info.is_gray() => "GRAY8",
            (true, true) => "RGBA",
            (true, false) => "RGBx",
            (false, true) => "AYUV",
            (false, false) => "Y444",
        }
    }

    #[test]
    fn every_output_format_of_compositor_is_like_its_own() {
        assert_no_faults(template_formats("compositor", "src"), |format| {
            differences_from_compositor(plain_kin(format), format)
        });
    }

    #[test]
    fn every_input_format_of_compositor_is_read_as_it_does() {
        let mut formats = template_formats("compositor", "sink_%u");
        // `compositor` draws these see-through when they are opaque. `pictures` checks them.
        formats.retain(|format| !format.contains("10A2"));
        assert_no_faults(formats, |format| {
            differences_from_compositor(format, plain_kin(format))
        });
    }

    #[test]
    fn every_format_keeps_its_bits() {
        assert_no_faults(template_formats("compositor", "src"), losses_of_bits);
    }
}
