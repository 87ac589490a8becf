use super::*;

const HD: Size = Size::new(1920, 1080);
const PORTRAIT: Size = Size::new(1080, 1920);
const ODD: Size = Size::new(161, 121);

/// Where each of the pictures goes.
fn picture_rects(view: View, canvas: Size, sizes: &[Size]) -> Vec<Rect> {
    let tiles = view.tiles(canvas, sizes);
    tiles.iter().map(|tile| tile.picture).collect()
}

#[test]
fn the_natural_size_keeps_the_largest_picture_unscaled() {
    let natural = |layout, sizes: &[Size]| View::new(layout).natural_size(sizes);
    let small = Size::new(640, 360);
    assert_eq!(natural(Layout::Row, &[small, HD]), Size::new(3840, 1080));
    // Of two pictures with the same area, the first counts.
    assert_eq!(natural(Layout::Row, &[HD, PORTRAIT]), Size::new(3840, 1080));
    assert_eq!(natural(Layout::Column, &[HD, HD]), Size::new(1920, 2160));
    // Five inputs take three columns and two rows.
    assert_eq!(natural(Layout::Grid, &[HD; 5]), Size::new(5760, 2160));
    // Eight by eight would be twice the limit each way.
    assert_eq!(natural(Layout::Grid, &[HD; 64]), Size::new(7680, 4320));
    assert_eq!(natural(Layout::Wipe, &[HD, HD]), HD);
    assert_eq!(natural(Layout::Row, &[ODD]), Size::new(162, 122));
}

#[test]
fn pictures_keep_their_shape_in_equal_tiles() {
    let canvas = Size::new(3840, 1080);
    let row = picture_rects(View::new(Layout::Row), canvas, &[HD, PORTRAIT]);
    // At 1080 high the portrait is 608 wide, which leaves 656 on each side of it.
    let portrait = Rect::new(1920 + 656, 0, 608, 1080);
    assert_eq!(row, [Rect::from(HD), portrait]);

    let grid = picture_rects(View::new(Layout::Grid), HD, &[HD; 3]);
    let quarter = |x, y| Rect::new(x, y, 960, 540);
    assert_eq!(grid, [quarter(0, 0), quarter(960, 0), quarter(0, 540)]);
}

#[test]
fn an_odd_picture_is_padded_not_scaled() {
    let rects = picture_rects(View::new(Layout::Row), Size::new(162, 122), &[ODD]);
    assert_eq!(rects, [Rect::from(ODD)]);
}

#[test]
fn zoom_keeps_the_focus_in_the_middle_of_every_cell() {
    let view = View {
        zoom: 4.0,
        focus: (0.25, 0.5),
        ..View::new(Layout::Row)
    };
    let zoomed = picture_rects(view, Size::new(200, 50), &[Size::new(100, 50); 2]);

    // The focus is at (100, 100) of each zoomed picture, and the middles of the cells are at
    // (50, 25) and (150, 25).
    let expected = [Rect::new(-50, -75, 400, 200), Rect::new(50, -75, 400, 200)];
    assert_eq!(zoomed, expected);
}

#[test]
fn cells_stay_on_the_canvas_and_apart() {
    let random_size = |rng: &mut fastrand::Rng| Size::new(rng.u32(1..3000), rng.u32(1..3000));
    let layouts = [
        Layout::Row,
        Layout::Column,
        Layout::Grid,
        Layout::Pip,
        Layout::Wipe,
    ];
    let mut rng = fastrand::Rng::with_seed(3);
    for _ in 0..500 {
        let canvas = random_size(&mut rng);
        let input_count = rng.usize(1..=64);
        let sizes: Vec<Size> = (0..input_count).map(|_| random_size(&mut rng)).collect();
        for layout in layouts {
            check_cells(layout, canvas, &sizes);
        }
    }
}

fn check_cells(layout: Layout, canvas: Size, sizes: &[Size]) {
    let view = View::new(layout);
    assert!(view.natural_size(sizes).checked().is_ok());

    let tiles = view.tiles(canvas, sizes);
    let tile_count = match layout {
        Layout::Wipe => sizes.len().min(2),
        _ => sizes.len(),
    };
    assert_eq!(tiles.len(), tile_count);

    // The large picture of a pip lies under all the others.
    let apart = match layout {
        Layout::Pip => &tiles[1..],
        _ => &tiles[..],
    };
    for (index, tile) in apart.iter().enumerate() {
        let on_canvas = tile.cell.intersect(canvas.into());
        assert!(tile.cell.is_empty() || on_canvas == tile.cell, "{layout:?}");
        for other in &apart[index + 1..] {
            assert!(other.cell.intersect(tile.cell).is_empty(), "{layout:?}");
        }
    }
}

/// The share of a canvas that a grid of these pictures covers.
fn covered_share(canvas: Size, sizes: &[Size]) -> f64 {
    let pictures = picture_rects(View::new(Layout::Grid), canvas, sizes);
    for (number, picture) in pictures.iter().enumerate() {
        assert_eq!(picture.intersect(canvas.into()), *picture);
        assert!(
            pictures[..number]
                .iter()
                .all(|it| it.intersect(*picture).is_empty())
        );
    }
    let area: u64 = pictures.iter().map(|picture| picture.size().area()).sum();
    area as f64 / canvas.area() as f64
}

#[test]
fn portrait_pictures_fill_a_grid() {
    // In two rows of two they would cover 32% of a screen.
    assert!(covered_share(HD, &[PORTRAIT; 4]) > 0.78);
    assert!(covered_share(PORTRAIT, &[PORTRAIT; 4]) > 0.99);

    let natural = |sizes: &[Size]| View::new(Layout::Grid).natural_size(sizes);
    assert_eq!(natural(&[PORTRAIT; 4]), Size::new(4320, 1920));
    for sizes in [
        &[PORTRAIT; 4][..],
        &[HD, PORTRAIT, PORTRAIT, PORTRAIT],
        &[HD, PORTRAIT, PORTRAIT, HD],
        &[PORTRAIT; 64],
    ] {
        let share = covered_share(natural(sizes), sizes);
        assert!(share > 0.8, "{share} of {sizes:?}");
    }
}
