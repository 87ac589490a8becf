//! A dialog, over the rest of the window.

use egui::{Button, Context, Id, Key, Label, Layout, Modal, RichText, ScrollArea, TextEdit, Ui};

use super::{ACCENT, FAINT_TEXT, OVERLAY_PADDING, overlay_frame};
use crate::viewer::actions::Action;
use crate::viewer::dialog::{Browser, Dialog, Entry};

const MAX_WIDTH: f32 = 560.0;
/// The window's height that the list of files cannot use.
const RESERVED_HEIGHT: f32 = 210.0;
const MAX_LIST_HEIGHT: f32 = 320.0;
const ROW_HEIGHT: f32 = 24.0;

pub fn show(context: &Context, dialog: &mut Dialog, actions: &mut Vec<Action>) {
    let window = context.content_rect();
    let modal = Modal::new(Id::unique("dialog"))
        .frame(overlay_frame())
        .show(context, |ui| {
            ui.set_width(MAX_WIDTH.min(window.width() - 4.0 * OVERLAY_PADDING));
            ui.add(Label::new(RichText::new(dialog.title()).color(ACCENT)).truncate());
            if let Some(detail) = &dialog.detail {
                ui.add(Label::new(detail).truncate());
            }

            let list_height = (window.height() - RESERVED_HEIGHT).min(MAX_LIST_HEIGHT);
            let reads = dialog.reads();
            if let Some(browser) = &mut dialog.browser {
                show_folder(ui, browser);
                // In a very low window, a name can still be typed.
                if list_height >= ROW_HEIGHT {
                    show_list(ui, browser, list_height, reads, &mut dialog.text, actions);
                }
            }
            show_answer(ui, dialog, actions);
        });
    if modal.should_close() {
        actions.push(Action::CloseDialog);
    }
}

fn show_folder(ui: &mut Ui, browser: &mut Browser) {
    ui.horizontal(|ui| {
        let parent = browser.folder.parent().map(ToOwned::to_owned);
        let up = ui.add_enabled(parent.is_some(), Button::new("Up"));
        if let Some(parent) = parent.filter(|_| up.clicked()) {
            browser.enter(&parent);
        }
        let name = RichText::new(browser.folder.display().to_string()).color(FAINT_TEXT);
        ui.add(Label::new(name).truncate());
    });
}

/// Where files are read, a click chooses one or a folder. Otherwise it takes a file's name.
fn show_list(
    ui: &mut Ui,
    browser: &mut Browser,
    height: f32,
    reads: bool,
    text: &mut String,
    actions: &mut Vec<Action>,
) {
    let mut clicked = None;
    let list = ScrollArea::vertical()
        .id_salt(&browser.folder)
        .auto_shrink(false)
        .min_scrolled_height(height)
        .max_height(height);
    ui.scope(|ui| {
        ui.spacing_mut().item_spacing.y = 0.0;
        list.show_rows(ui, ROW_HEIGHT, browser.entries.len(), |ui, rows| {
            if let Some(problem) = &browser.problem {
                ui.label(RichText::new(problem).color(FAINT_TEXT));
            }
            ui.with_layout(Layout::top_down_justified(egui::Align::Min), |ui| {
                for row in rows {
                    let button =
                        Button::selectable(browser.is_chosen(row), name_of(&browser.entries[row]));
                    let response = ui.add(button.truncate().min_size([0.0, ROW_HEIGHT].into()));
                    if response.clicked() {
                        clicked = Some((row, response.double_clicked()));
                    }
                }
            });
        });
    });

    let Some((row, is_double)) = clicked else {
        return;
    };
    let Entry {
        path,
        name,
        is_folder,
    } = &browser.entries[row];
    if *is_folder && (is_double || !reads) {
        browser.enter(&path.clone());
    } else if !reads {
        text.clone_from(name);
    } else if is_double && browser.is_chosen(row) {
        actions.push(Action::Answer);
    } else {
        text.clear();
        browser.toggle(row);
    }
}

fn name_of(entry: &Entry) -> String {
    let ending = if entry.is_folder { "/" } else { "" };
    format!("{}{ending}", entry.name)
}

fn show_answer(ui: &mut Ui, dialog: &mut Dialog, actions: &mut Vec<Action>) {
    let hint = if dialog.reads() {
        "Or type a name or an address"
    } else {
        "Name"
    };
    let field = TextEdit::singleline(&mut dialog.text).hint_text(hint);
    let mut field = field.desired_width(f32::INFINITY).show(ui);
    if std::mem::take(&mut dialog.is_new) {
        // What is typed then takes the place of the suggestion.
        let end = egui::text::CCursor::new(dialog.text.chars().count());
        let all = egui::text::CCursorRange::two(egui::text::CCursor::new(0), end);
        field.state.cursor.set_char_range(Some(all));
        field.state.store(ui.ctx(), field.response.id);
    }
    field.response.request_focus();

    let advice = match &dialog.objection {
        Some(objection) => RichText::new(objection).color(ACCENT),
        None if dialog.reads() => {
            let advice = "Click files to choose them. A folder that you choose is one camera.";
            RichText::new(advice).color(FAINT_TEXT)
        }
        None => RichText::new(""),
    };
    ui.add(Label::new(advice).wrap());
    ui.horizontal(|ui| {
        ui.with_layout(Layout::right_to_left(egui::Align::Center), |ui| {
            let answer = ui.button(RichText::new(dialog.verb()).color(ACCENT));
            if answer.clicked() || ui.input(|input| input.key_pressed(Key::Enter)) {
                actions.push(Action::Answer);
            }
            if ui.button("Cancel").clicked() {
                actions.push(Action::CloseDialog);
            }
        });
    });
}
