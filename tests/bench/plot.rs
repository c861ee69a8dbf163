//! The picture that `bench goals` draws.

use std::error::Error;
use std::path::Path;

use plotters::coord::Shift;
use plotters::prelude::*;

use crate::figures::Figures;
use crate::fleet::{Size, Store};
use crate::{hub, scale};

type Panel<'a> = DrawingArea<SVGBackend<'a>, Shift>;
type Drawn = Result<(), Box<dyn Error>>;

/// They can be told apart with any kind of colour blindness.
const COLOURS: [RGBColor; 3] = [RGBColor(0, 114, 178), RGBColor(213, 94, 0), RGBColor(110, 110, 110)];
const TITLE: (&str, u32) = ("sans-serif", 19);
const LABEL: (&str, u32) = ("sans-serif", 15);

pub fn draw(figures: &Figures, sizes: &[Size], path: &Path) -> Drawn {
    let picture = SVGBackend::new(path, (1_200, 400)).into_drawing_area();
    picture.fill(&WHITE)?;
    let panels = picture.split_evenly((1, 3));
    let by_size = |what: &str| {
        let line = |value: &dyn Fn(Size) -> f64| {
            Vec::from_iter(sizes.iter().map(|it| ((it.records as f64).log10(), value(*it).log10())))
        };
        let of = |store| line(&|size| figures.get(&scale::scope(store, size), what));
        let baseline = line(&|_| figures.get(hub::SCOPE, what));
        [("SQLite", of(Store::Sqlite)), ("PostgreSQL", of(Store::Postgres)), ("Hub, at 20,000 records", baseline)]
    };
    panel(&panels[0], "Updates a CPU second", "Records", true, &by_size("rollouts"))?;
    panel(&panels[1], "KiB of memory a record", "Records", true, &by_size("memory a record"))?;
    let curves = [("Memory", "memory"), ("Disk", "disk")].map(|(name, what)| (name, figures.curve(what).to_vec()));
    panel(&panels[2], "MiB under churn", "Minutes", false, &curves)?;
    Ok(picture.present()?)
}

/// With `logarithmic`, the points are powers of ten.
fn panel(area: &Panel<'_>, title: &str, across: &str, logarithmic: bool, lines: &[(&str, Vec<(f64, f64)>)]) -> Drawn {
    let span = |axis: fn(&(f64, f64)) -> f64| {
        let values = lines.iter().flat_map(|(_, points)| points).map(axis);
        values.fold((f64::MAX, f64::MIN), |(least, most), value| (least.min(value), most.max(value)))
    };
    let (left, right) = span(|it| it.0);
    let (low, high) = span(|it| it.1);
    // The legend goes into the room above the lines.
    let up = if logarithmic { low.floor()..high.ceil() + 0.9 } else { 0.0..high * 1.4 };
    let (columns, rows) = if logarithmic { (3, (up.end - up.start) as usize + 1) } else { (5, 8) };
    let mut chart = ChartBuilder::on(area);
    chart.caption(title, TITLE).margin(12).margin_right(36).x_label_area_size(44).y_label_area_size(64);
    let mut chart = chart.build_cartesian_2d(left..right, up)?;
    let label = |value: &f64| format!("{:.0}", if logarithmic { 10_f64.powf(*value) } else { *value });
    let mut mesh = chart.configure_mesh();
    mesh.x_labels(columns).y_labels(rows).max_light_lines(0).label_style(LABEL).x_desc(across);
    mesh.x_label_formatter(&label).y_label_formatter(&label).draw()?;
    for ((name, points), colour) in lines.iter().zip(COLOURS) {
        let style = colour.stroke_width(2);
        let series = chart.draw_series(LineSeries::new(points.iter().copied(), style))?;
        series.label(*name).legend(move |(x, y)| PathElement::new([(x, y), (x + 20, y)], style));
    }
    let mut legend = chart.configure_series_labels();
    Ok(legend.position(SeriesLabelPosition::UpperRight).background_style(WHITE).label_font(LABEL).draw()?)
}
