//! The command line's words for the library's choices and settings.

use clap::builder::{PossibleValuesParser, TypedValueParser};
use syncview::{Choice, Error, Setting};

/// Parses one of the library's choices, and lists its names in the help and in completions.
pub fn choice<T>() -> impl TypedValueParser<Value = T>
where
    T: Choice + Send + Sync,
{
    let names = T::NAMES.iter().map(|(name, _)| name);
    PossibleValuesParser::new(names).try_map(|name| name.parse::<T>())
}

/// An error as this program's users read it, with a flag for each setting that its cure names.
pub fn worded(error: &Error) -> String {
    error.worded(|setting| flag(setting, error.input()))
}

pub fn flag(setting: Setting, input: Option<usize>) -> Option<String> {
    let input = input.map_or("N".to_owned(), |number| number.to_string());
    let for_input = |flag: &str, value: &str| format!("{flag} {input}={value}");
    let flag = match setting {
        Setting::Timestamps => for_input("--timestamps", "FILE"),
        Setting::TimeColumn => for_input("--time-column", "NAME"),
        Setting::TimeUnit => for_input("--time-unit", "UNIT"),
        Setting::DateOrder => for_input("--date-order", "ORDER"),
        Setting::Columns => for_input("--columns", "A,B,C"),
        Setting::InputRate => for_input("--input-rate", "R"),
        Setting::Crop => for_input("--crop", "W:H:X:Y"),
        Setting::Rotate => for_input("--rotate", "90"),
        Setting::Place => for_input("--place", "CLIP:TIME"),
        Setting::Speed => "--speed".to_owned(),
        Setting::Deinterlace => format!("--deinterlace {input}"),
        Setting::Raw => for_input("--raw", "WxH:FORMAT"),
        Setting::Sampling => for_input("--sample", "window:K"),
        Setting::Bindings => for_input("--bind", "NAME"),
        Setting::Steps => for_input("--steps", "A..B"),
        Setting::CameraMean => for_input("--mean", "VALUE"),
        Setting::StepMask => for_input("--present", "NAME"),
        Setting::ClipOrder => "--clip-order".to_owned(),
        Setting::Channels => "--channels".to_owned(),
        Setting::Quantization => "--quantize SCALE,ZERO".to_owned(),
        Setting::Constant => "--constant NAME=VALUES".to_owned(),
        Setting::FeedBack => "--feed-back OUTPUT=INPUT".to_owned(),
        Setting::Outputs => "--keep".to_owned(),
        Setting::BatchSets => "--batch-sets".to_owned(),
        Setting::Clock => "--clock log".to_owned(),
        Setting::Offset => "--offset".to_owned(),
        Setting::Start => "--start".to_owned(),
        Setting::Duration => "--duration".to_owned(),
        Setting::Span => "--span".to_owned(),
        Setting::Feature => "--feature".to_owned(),
        Setting::Add => "--add".to_owned(),
        Setting::Complete => "--complete".to_owned(),
        Setting::Rate => "--fps".to_owned(),
        Setting::Size => "--size".to_owned(),
        Setting::DataType => "--dtype".to_owned(),
        Setting::Backend => "--backend".to_owned(),
        Setting::Results => "--results".to_owned(),
        Setting::ClassNames => "--class-names".to_owned(),
        Setting::ClassOutput => "--class-output".to_owned(),
        Setting::Scores => "--scores".to_owned(),
        Setting::Head => "--head".to_owned(),
        Setting::Task => "--task".to_owned(),
        Setting::Encoder => "--encoder".to_owned(),
        Setting::PixelFormat => "--pix-fmt".to_owned(),
        Setting::Crf => "--crf".to_owned(),
        Setting::Profile => "--profile".to_owned(),
        Setting::Audio => "--audio".to_owned(),
        Setting::Overwrite => "-y".to_owned(),
        Setting::Resume => "--resume".to_owned(),
        Setting::Shard => "--shard".to_owned(),
        Setting::Hwaccel => "--hwaccel".to_owned(),
        Setting::TlsVerify => "--tls-no-verify".to_owned(),
        Setting::TlsCa => for_input("--tls-ca", "FILE"),
        Setting::TlsName => for_input("--tls-name", "NAME"),
        _ => return None,
    };
    Some(flag)
}
