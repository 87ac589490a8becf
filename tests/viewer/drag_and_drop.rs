//! Dropping a file on the window, as a file manager does through X11's XDND protocol.

use x11rb::connection::Connection;
use x11rb::protocol::Event;
use x11rb::protocol::xproto::{self, ConnectionExt, EventMask};
use x11rb::wrapper::ConnectionExt as _;

use crate::desktop::Viewer;
use crate::support::eventually;

/// The protocol's version, which goes in the top byte of its field.
const XDND_VERSION: u32 = 5 << 24;

impl Viewer<'_> {
    pub fn drop_file(&self, name: &str) {
        let source = self.create_drag_source();
        let uri_list = self.atom("text/uri-list");
        let copy = self.atom("XdndActionCopy");
        self.send_xdnd("XdndEnter", [source, XDND_VERSION, uri_list, 0, 0]);
        self.send_xdnd("XdndPosition", [source, 0, 0, 0, copy]);

        // The window asks what is being dragged over it before anything is dropped.
        let request = eventually("the request for the file's name", || {
            match self.x11.poll_for_event().unwrap() {
                Some(Event::SelectionRequest(request)) => Ok(request),
                other => Err(format!("{other:?}")),
            }
        });
        let uri = format!("file://{}\r\n", self.folder.path(name).display());
        self.answer_selection_request(&request, &uri);

        self.send_xdnd("XdndDrop", [source, 0, 0, 0, 0]);
    }

    fn atom(&self, name: &str) -> xproto::Atom {
        let request = self.x11.intern_atom(false, name.as_bytes()).unwrap();
        request.reply().unwrap().atom
    }

    /// An invisible window that owns what is dragged.
    fn create_drag_source(&self) -> xproto::Window {
        let x11 = &self.x11;
        let source = x11.generate_id().unwrap();
        let root = x11.setup().roots[0].root;
        let class = xproto::WindowClass::INPUT_ONLY;
        let attributes = xproto::CreateWindowAux::new();
        x11.create_window(0, source, root, 0, 0, 1, 1, 0, class, 0, &attributes)
            .unwrap();

        let selection = self.atom("XdndSelection");
        x11.set_selection_owner(source, selection, x11rb::CURRENT_TIME)
            .unwrap();
        source
    }

    fn send_xdnd(&self, kind: &str, data: [u32; 5]) {
        let message =
            xproto::ClientMessageEvent::new(u32::BITS as u8, self.window, self.atom(kind), data);
        let request = self
            .x11
            .send_event(false, self.window, EventMask::NO_EVENT, message);
        request.unwrap().check().unwrap();
    }

    fn answer_selection_request(&self, request: &xproto::SelectionRequestEvent, text: &str) {
        let x11 = &self.x11;
        x11.change_property8(
            xproto::PropMode::REPLACE,
            request.requestor,
            request.property,
            request.target,
            text.as_bytes(),
        )
        .unwrap();

        let answer = xproto::SelectionNotifyEvent {
            response_type: xproto::SELECTION_NOTIFY_EVENT,
            sequence: 0,
            time: request.time,
            requestor: request.requestor,
            selection: request.selection,
            target: request.target,
            property: request.property,
        };
        x11.send_event(false, request.requestor, EventMask::NO_EVENT, answer)
            .unwrap();
    }
}
