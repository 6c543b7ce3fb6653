//! Joins a result to candle's graph, so that a backward pass through it is right or fails.
//!
//! A custom op has at most three arguments. More inputs hang from a chain of such ops, each of which hands the
//! result's gradient on to the one before it.
#![forbid(unsafe_code)]

use std::sync::{Mutex, PoisonError};

use candle_core::{
    Context, CpuStorage, CustomOp3, Device, Layout, Result, Shape, Storage, Tensor,
    backend::{BackendDevice, BackendStorage},
    bail,
    cpu_backend::CpuDevice,
    op::BackpropOp,
};

use super::{Fused, argument::Operand};

pub(super) fn is_tracked(tensor: &Tensor) -> bool {
    tensor.track_op() && tensor.dtype().is_float()
}

/// The inputs that a backward pass would reach, with their indices.
pub(super) fn tracked(operands: &[Operand]) -> impl Iterator<Item = (usize, &Tensor)> {
    let tensors = operands.iter().enumerate().filter_map(|(index, operand)| Some((index, operand.tensor()?)));
    tensors.filter(|(_, tensor)| is_tracked(tensor))
}

/// What an argument of a [`Link`] stands for.
#[derive(Clone, Copy)]
enum Role {
    Input(usize),
    EarlierLink,
    Filler,
}

struct Link {
    /// Computed before the link was made, and taken by its forward pass.
    value: Mutex<Option<(CpuStorage, Shape)>>,
    roles: [Role; 3],
    backward: Option<(Fused, Vec<Operand>)>,
}

/// The tensor of a result that was computed from `operands`.
pub(super) fn attach(
    storage: CpuStorage,
    shape: Shape,
    operands: &[Operand],
    backward: Option<&Fused>,
) -> Result<Tensor> {
    let dtype = storage.dtype();
    let mut pending: Vec<_> = tracked(operands).map(|(index, tensor)| (Role::Input(index), tensor.clone())).collect();
    if pending.is_empty() || !dtype.is_float() {
        return Ok(Tensor::from_storage(Storage::Cpu(storage), shape, BackpropOp::none(), false));
    }
    let link = |value, arguments: &[(Role, Tensor)]| {
        let (roles, backward) =
            ([0, 1, 2].map(|at| arguments[at].0), backward.map(|op| (op.clone(), operands.to_vec())));
        arguments[0].1.apply_op3(
            &arguments[1].1,
            &arguments[2].1,
            Link { value: Mutex::new(Some(value)), roles, backward },
        )
    };
    while pending.len() > 3 {
        // Nothing reads a link's elements, but the gradient that passes through it must fit its shape.
        let shape = if backward.is_some() { shape.clone() } else { Shape::from(()) };
        let earlier = link((CpuDevice.zeros_impl(&shape, dtype)?, shape), &pending.split_off(pending.len() - 3))?;
        pending.push((Role::EarlierLink, earlier));
    }
    pending.resize(3, (Role::Filler, Tensor::zeros((), dtype, &Device::Cpu)?));
    link((storage, shape), &pending)
}

impl CustomOp3 for Link {
    fn name(&self) -> &'static str {
        "tensorlift"
    }

    fn cpu_fwd(
        &self,
        _: &CpuStorage,
        _: &Layout,
        _: &CpuStorage,
        _: &Layout,
        _: &CpuStorage,
        _: &Layout,
    ) -> Result<(CpuStorage, Shape)> {
        self.value.lock().unwrap_or_else(PoisonError::into_inner).take().context("a link runs once")
    }

    fn bwd(
        &self,
        a: &Tensor,
        b: &Tensor,
        c: &Tensor,
        _: &Tensor,
        gradient: &Tensor,
    ) -> Result<(Option<Tensor>, Option<Tensor>, Option<Tensor>)> {
        let Some((backward, operands)) = &self.backward else {
            bail!(
                "a backward pass reached a fused op that has no derivative\nhelp: give it one with Fused::with_backward"
            );
        };
        let gradients = backward.results(&[operands, &[Operand::Tensor(gradient.clone())][..]].concat())?;
        let of = |role, argument| match role {
            Role::Input(index) => match gradients.get(index) {
                Some(gradient) => summed_like(gradient, argument).map(Some),
                None => bail!("input {index}: it tracks gradients, but the backward kernel gives none for it"),
            },
            Role::EarlierLink => Ok(Some(gradient.clone())),
            Role::Filler => Ok(None),
        };
        Ok((of(self.roles[0], a)?, of(self.roles[1], b)?, of(self.roles[2], c)?))
    }
}

/// Sums a gradient over the axes along which its input was broadcast.
fn summed_like(gradient: &Tensor, input: &Tensor) -> Result<Tensor> {
    // A smaller gradient does not say how many uses of each element it stands for.
    if input.layout().broadcast_as(gradient.shape()).is_err() {
        bail!("a backward kernel gave shape {:?} for an input of shape {:?}", gradient.dims(), input.dims());
    }
    let added = gradient.rank() - input.rank();
    let is_broadcast = |&axis: &usize| axis < added || input.dims()[axis - added] != gradient.dims()[axis];
    let axes: Vec<_> = (0..gradient.rank()).filter(is_broadcast).collect();
    if axes.is_empty() {
        return gradient.to_dtype(input.dtype());
    }
    // Candle adds in the tensor's own dtype, and a sum in 16 bits soon stops growing.
    let wide = if gradient.dtype().size_in_bytes() < 4 { candle_core::DType::F32 } else { gradient.dtype() };
    gradient.to_dtype(wide)?.sum_keepdim(axes)?.reshape(input.shape())?.to_dtype(input.dtype())
}
