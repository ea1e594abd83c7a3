//! Builds a graph one checked operation at a time. Whatever a file claims, what leaves here is
//! consistent and of bounded size.

use super::fusion;
use super::graph::{
    Activation, Binary, CHROMA_REACH, Conv, Graph, Map, Node, Op, Resize, Shape, Shuffle, ValueId,
};

pub(super) const MAX_CHANNELS: u32 = 1024;
pub(super) const MAX_SCALE: u32 = 16;
pub(super) const MAX_NODES: usize = 4096;
pub(super) const MAX_WEIGHTS: usize = 32 << 20;
/// How an error says that weights were made for other channels.
pub(super) const MISFIT: &str = "weights do not fit";
const MAX_HALO: u32 = 256;
/// In fp32 values, for a tile of one pixel with its halo.
const MAX_LEAST_MEMORY: usize = 48 << 20;

pub(crate) struct Builder {
    nodes: Vec<Node>,
    shapes: Vec<Shape>,
    weights: usize,
}

pub(super) fn check_finite(values: &[f32]) -> Result<(), String> {
    if values.iter().all(|value| value.is_finite()) {
        Ok(())
    } else {
        Err("some of its numbers are infinite or NaN".into())
    }
}

impl Builder {
    pub const INPUT: ValueId = 0;

    pub fn new(channels: u32) -> Result<Self, String> {
        if channels != 1 && channels != 3 {
            return Err(format!("its input has {channels} channels, not 1 (luma) or 3 (RGB)"));
        }
        Ok(Self { nodes: Vec::new(), shapes: vec![Shape { channels, scale: 1, margin: 0 }], weights: 0 })
    }

    /// A file may leave its input's channels to be inferred, so both are tried. If neither works,
    /// the error is from the attempt that got further.
    pub fn for_luma_or_rgb(
        mut build: impl FnMut(&mut Self) -> Result<ValueId, String>,
    ) -> Result<Graph, String> {
        let mut attempt = |channels| {
            let mut builder = Self::new(channels).map_err(|cause| (0, cause))?;
            let output = build(&mut builder)
                .map_err(|cause| (2 * builder.nodes.len() + usize::from(!cause.contains(MISFIT)), cause))?;
            builder.finish(output).map_err(|cause| (usize::MAX, cause))
        };
        attempt(3).or_else(|rgb| attempt(1).map_err(|luma| if luma.0 > rgb.0 { luma.1 } else { rgb.1 }))
    }

    pub fn shape(&self, value: ValueId) -> Shape {
        self.shapes[value]
    }

    fn push(&mut self, op: Op, operands: Vec<ValueId>, shape: Shape) -> Result<ValueId, String> {
        if !(1..=MAX_CHANNELS).contains(&shape.channels) || shape.scale > MAX_SCALE {
            return Err(format!(
                "it makes {} channels at scale {}; the limits are {MAX_CHANNELS} and {MAX_SCALE}",
                shape.channels, shape.scale
            ));
        }
        if self.nodes.len() == MAX_NODES || self.weights > MAX_WEIGHTS {
            return Err(format!("the model has more than {MAX_NODES} operations or {MAX_WEIGHTS} weights"));
        }
        self.nodes.push(Node { op, operands });
        self.shapes.push(shape);
        Ok(self.nodes.len())
    }

    pub fn conv(&mut self, source: ValueId, conv: Conv) -> Result<ValueId, String> {
        let shape = self.shapes[source];
        if conv.inputs != shape.channels {
            return Err(format!("its {MISFIT} {} inputs", shape.channels));
        }
        if conv.bias.len() != conv.outputs as usize {
            return Err("its bias does not match its weights".into());
        }
        check_finite(&conv.weights).and(check_finite(&conv.bias))?;
        self.weights += conv.weights.len();
        let channels = conv.outputs;
        self.push(Op::Conv(conv), vec![source], Shape { channels, ..shape })
    }

    /// One value for each channel, from one for each or one for all.
    fn per_channel(&self, source: ValueId, values: &[f32]) -> Result<Vec<f32>, String> {
        let channels = self.shapes[source].channels as usize;
        check_finite(values)?;
        match values {
            [one] => Ok(vec![*one; channels]),
            _ if values.len() == channels => Ok(values.into()),
            _ => Err(format!("it has {} values for {channels} channels", values.len())),
        }
    }

    fn map(
        &mut self,
        source: ValueId,
        gains: &[f32],
        bias: &[f32],
        activation: Activation,
    ) -> Result<ValueId, String> {
        let map = Map {
            gains: self.per_channel(source, gains)?,
            bias: self.per_channel(source, bias)?,
            activation,
        };
        self.push(Op::Map(map), vec![source], self.shapes[source])
    }

    pub fn activate(&mut self, source: ValueId, activation: Activation) -> Result<ValueId, String> {
        let activation = match activation {
            Activation::Identity => return Ok(source),
            Activation::Slopes(slopes) => Activation::Slopes(self.per_channel(source, &slopes)?),
            Activation::Clip(low, high) if low <= high => {
                Activation::Clip(low.max(f32::MIN), high.min(f32::MAX))
            }
            Activation::Clip(..) => return Err("its lower bound is not below its upper one".into()),
            other => other,
        };
        self.map(source, &[1.0], &[0.0], activation)
    }

    /// `source op constants`, or the other way round if `reversed`.
    pub fn with_constants(
        &mut self,
        op: Binary,
        source: ValueId,
        constants: &[f32],
        reversed: bool,
    ) -> Result<ValueId, String> {
        let negated: Vec<f32> = self.per_channel(source, constants)?.iter().map(|value| -value).collect();
        let (gains, bias): (&[f32], &[f32]) = match (op, reversed) {
            (Binary::Add, _) => (&[1.0], constants),
            (Binary::Multiply, _) => (constants, &[0.0]),
            (Binary::Subtract, false) => (&[1.0], &negated),
            (Binary::Subtract, true) => (&[-1.0], constants),
        };
        self.map(source, gains, bias, Activation::Identity)
    }

    pub fn binary(&mut self, op: Binary, first: ValueId, second: ValueId) -> Result<ValueId, String> {
        if self.shapes[first] != self.shapes[second] {
            return Err("its inputs differ in channels or in size".into());
        }
        self.push(Op::Binary(op), vec![first, second], self.shapes[first])
    }

    pub fn concat(&mut self, parts: &[ValueId]) -> Result<ValueId, String> {
        let (&first, rest) = parts.split_first().ok_or("it has no inputs")?;
        rest.iter().try_fold(first, |joined, &part| {
            let (left, right) = (self.shapes[joined], self.shapes[part]);
            if left.scale != right.scale {
                return Err("its inputs differ in size".into());
            }
            self.push(
                Op::Concat,
                vec![joined, part],
                Shape { channels: left.channels + right.channels, ..left },
            )
        })
    }

    pub fn shuffle(&mut self, source: ValueId, shuffle: Shuffle) -> Result<ValueId, String> {
        let Shape { channels, scale, .. } = self.shapes[source];
        let factor = shuffle.factor;
        if !(1..=MAX_SCALE).contains(&factor) || channels % (factor * factor) != 0 {
            return Err(format!("{channels} channels cannot be shuffled by {factor}"));
        }
        self.push(
            Op::Shuffle(shuffle),
            vec![source],
            Shape { channels: channels / (factor * factor), scale: scale * factor, margin: 0 },
        )
    }

    /// `resize` gives the filter; its ratio is found from `factor`.
    pub fn resize(&mut self, source: ValueId, factor: f32, resize: Resize) -> Result<ValueId, String> {
        let shape = self.shapes[source];
        let wanted = factor * shape.scale as f32;
        let scale = wanted.round() as u32;
        if !(1..=MAX_SCALE).contains(&scale) || (wanted - wanted.round()).abs() > 1e-3 {
            return Err(format!("a factor of {factor} does not leave a whole multiple of the input's size"));
        }
        let common =
            (1..=scale).rfind(|&n| scale.is_multiple_of(n) && shape.scale.is_multiple_of(n)).unwrap_or(1);
        let resize = Resize { up: scale / common, down: shape.scale / common, ..resize };
        resize.phases().try_for_each(|phase| check_finite(&phase.1))?;
        self.push(Op::Resize(resize), vec![source], Shape { scale, ..shape })
    }

    pub fn finish(self, output: ValueId) -> Result<Graph, String> {
        let (inputs, outputs) = (self.shapes[0].channels, self.shapes[output].channels);
        if output == Self::INPUT || inputs != outputs {
            return Err(format!(
                "it does not make a picture from a picture: {inputs} channels go in and {outputs} come out"
            ));
        }
        let built = Graph::new(self.nodes, self.shapes);
        #[cfg(test)]
        let unfused = with_margins(fusion::prune(built.clone(), output)).ok().map(Box::new);
        let graph = with_margins(fusion::fuse(built, output))?;
        #[cfg(test)]
        let graph = Graph { unfused, ..graph };
        let least = graph.peak_values(crate::image::Size::new(1, 1));
        if least > MAX_LEAST_MEMORY {
            let [least, limit] = [least, MAX_LEAST_MEMORY].map(|values| values >> 18);
            return Err(format!(
                "its layers and their halo take {least} MiB for one pixel; the limit is {limit}"
            ));
        }
        // Folding a gain into weights can overflow them.
        graph.convs().try_for_each(|(conv, _)| check_finite(&conv.weights).and(check_finite(&conv.bias)))?;
        Ok(graph)
    }
}

fn with_margins(mut graph: Graph) -> Result<Graph, String> {
    let Graph { nodes, shapes, .. } = &mut graph;
    shapes[0].margin = CHROMA_REACH;
    for (index, node) in nodes.iter().enumerate().rev() {
        for (position, &operand) in node.operands.iter().enumerate() {
            let needed = node.op.margin_needed(position, shapes[index + 1].margin);
            if needed > MAX_HALO * shapes[operand].scale {
                return Err(format!("it looks further than {MAX_HALO} pixels around each one"));
            }
            shapes[operand].margin = shapes[operand].margin.max(needed);
        }
    }
    Ok(graph)
}
