//! The thread that decodes a live input, with a new decoder for each connection.

use crossbeam_channel::Receiver;

use super::connection::ReceivedPacket;
use super::decoder::LiveDecoder;
use super::{DecoderMessage, LiveEvent, ReportEvent};
use crate::ffmpeg::hardware::{Hardware, Hwaccel};
use crate::input::Source;
use crate::{Error, Result};

struct DecodingThread<'a> {
    source: &'a Source,
    /// What to try decoding with, in order. `None` stands for software.
    choices: Vec<Option<Hardware>>,
    threads: usize,
    report: ReportEvent<'a>,
    /// It is there while there is a connection.
    decoder: Option<LiveDecoder<'a>>,
    has_warned_of_dropping: bool,
}

/// Runs until the receiving thread has gone, or decoding fails for good.
pub(super) fn run(
    source: &Source,
    choices: Vec<Option<Hardware>>,
    threads: usize,
    messages: &Receiver<DecoderMessage>,
    report: ReportEvent<'_>,
) {
    let mut thread = DecodingThread {
        source,
        choices,
        threads,
        report,
        decoder: None,
        has_warned_of_dropping: false,
    };
    for message in messages {
        let outcome = thread
            .handle(message)
            .or_else(|error| thread.fall_back_to_software(error));
        if let Err(error) = outcome {
            report(LiveEvent::Failed(error));
            return;
        }
    }
}

impl DecodingThread<'_> {
    fn handle(&mut self, message: DecoderMessage) -> Result<()> {
        match message {
            DecoderMessage::Opened(stream) => {
                let decoder = LiveDecoder::open(self.source, stream, &self.choices, self.threads)?;
                self.decoder = Some(decoder);
            }
            DecoderMessage::Packet(packet) => self.decode(&packet)?,
            DecoderMessage::Closed(event) => {
                if let Some(decoder) = self.decoder.take() {
                    decoder.finish(self.report)?;
                }
                (self.report)(event);
            }
        }
        Ok(())
    }

    fn decode(&mut self, packet: &ReceivedPacket) -> Result<()> {
        let Some(decoder) = &mut self.decoder else {
            return Ok(());
        };
        decoder.send(packet)?;
        if decoder.is_dropping_packets() && !self.has_warned_of_dropping {
            self.has_warned_of_dropping = true;
            log::warn!(
                "{}: decoding cannot keep up, so frames are skipped; \
                 try hardware decoding, or the camera's smaller stream",
                self.source.name()
            );
        }
        decoder.report_frames(self.report)
    }

    /// Goes on in software, for good, if hardware that was chosen automatically has failed.
    ///
    /// Any other error is given back.
    fn fall_back_to_software(&mut self, error: Error) -> Result<()> {
        let Some(failed) = self.decoder.take() else {
            return Err(error);
        };
        if !failed.uses_hardware() || self.source.hwaccel != Hwaccel::Auto {
            return Err(error);
        }

        log::info!("{}; decoding it in software", error.without_cure());
        self.choices = vec![None];
        let stream = failed.into_stream();
        match LiveDecoder::open(self.source, stream, &self.choices, self.threads) {
            Ok(decoder) => self.decoder = Some(decoder),
            Err(error) => log::debug!("{error}; waiting for the next connection"),
        }
        Ok(())
    }
}
