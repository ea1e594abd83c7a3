//! Convolutions of any size, as passes of [`Filters`] along rows.

use rayon::prelude::*;

use super::filters::Filters;
use super::kernel::Kernel;
use super::ops::epilogue;
use crate::model::op::Op;

pub(super) fn kernel(op: &Op) -> Option<Kernel> {
    let Op::Conv(conv) = op else { return None };
    let filters = Filters::new(conv, conv.size, |output, input, ky, kx| conv.weight(output, input, ky, kx));
    Some(Box::new(move |site, result, spare| {
        let Op::Conv(conv) = site.op else { unreachable!("it was packed for a convolution") };
        site.with_operands(0, spare, |_, views, _| {
            result.par_rows().for_each(|(y, row)| {
                filters.run(views[0], y, row);
                epilogue(conv, &views[1..], y, row);
            })
        })
    }))
}
