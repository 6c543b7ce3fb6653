//! What a plan asks of the caller's layouts and buffers, and the checks of both.
#![forbid(unsafe_code)]

use std::hash::{Hash, Hasher};

use super::{
    View, ViewMut,
    buffer::{Address, Raw},
};
use crate::{
    dtype::DType,
    error::{Error, ErrorKind, Result},
    graph::{Graph, Layout},
    plan::{Input, Memory},
};

/// The layouts that a plan is made for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Signature {
    pub inputs: Vec<Input>,
    pub outputs: Vec<Layout>,
}

impl Signature {
    pub(super) fn of(inputs: &[View], outputs: &[ViewMut]) -> Self {
        let inputs = inputs.iter().map(|input| input.input().map(Layout::clone)).collect();
        Self { inputs, outputs: outputs.iter().map(|output| (*output.layout).clone()).collect() }
    }

    pub(super) fn fits(&self, inputs: &[View], outputs: &[ViewMut]) -> bool {
        self.inputs.iter().map(Input::as_ref).eq(inputs.iter().map(View::input))
            && self.outputs.iter().eq(outputs.iter().map(|output| &*output.layout))
    }

    pub(super) fn hash_parts<'a>(
        inputs: impl Iterator<Item = Input<&'a Layout>>,
        outputs: impl Iterator<Item = &'a Layout>,
        state: &mut impl Hasher,
    ) {
        inputs.for_each(|input| input.hash(state));
        outputs.for_each(|output| output.hash(state));
    }

    pub(super) fn check(&self, graph: &Graph) -> Result<()> {
        graph.check_input_count(self.inputs.len())?;
        check_count("outputs", graph.outputs().len(), self.outputs.len())?;
        for (index, input) in self.inputs.iter().enumerate() {
            if let &Input::InPlace(output) = input
                && graph.output_dtypes().nth(output) != Some(graph.input_dtypes()[index])
            {
                return Err(refusal(
                    "input",
                    index,
                    format!("there is no output {output} of its dtype to be in place of"),
                ));
            }
        }
        match self.outputs.iter().position(Layout::may_overlap) {
            Some(index) => Err(refusal("output", index, format!("the elements of {} overlap", self.outputs[index]))),
            None => Ok(()),
        }
    }
}

impl Hash for Signature {
    fn hash<H: Hasher>(&self, state: &mut H) {
        Self::hash_parts(self.inputs.iter().map(Input::as_ref), self.outputs.iter(), state);
    }
}

#[cold]
fn refusal(role: &'static str, index: usize, cause: String) -> Error {
    ErrorKind::Buffer { role, index, cause }.into()
}

#[inline]
fn check_count(what: &str, wanted: usize, given: usize) -> Result<()> {
    #[cold]
    fn refusal(what: &str, wanted: usize, given: usize) -> Error {
        Error::argument("kernel", format!("it takes {wanted} {what}, not {given}"))
    }
    if wanted == given { Ok(()) } else { Err(refusal(what, wanted, given)) }
}

/// What one of the caller's buffers must be.
struct Requirement {
    dtype: DType,
    span: usize,
    is_read: bool,
}

/// The caller's buffers, in order: those of the inputs that have their own, and then the outputs.
pub(super) struct Slots {
    requirements: Vec<Requirement>,
    of_inputs: Vec<usize>,
    first_output: usize,
}

impl Slots {
    pub(super) fn new(graph: &Graph, signature: &Signature) -> Self {
        let first_output = signature.inputs.iter().filter(|input| matches!(input, Input::Buffer(_))).count();
        let (mut requirements, mut of_inputs) = (Vec::new(), Vec::new());
        for (input, &dtype) in signature.inputs.iter().zip(graph.input_dtypes()) {
            match input {
                Input::InPlace(output) => of_inputs.push(first_output + output),
                Input::Buffer(layout) => {
                    of_inputs.push(requirements.len());
                    requirements.push(Requirement { dtype, span: layout.span(), is_read: true });
                }
            }
        }
        let outputs = signature.outputs.iter().zip(graph.output_dtypes());
        requirements.extend(outputs.map(|(layout, dtype)| Requirement { dtype, span: layout.span(), is_read: false }));
        of_inputs.iter().for_each(|&slot| requirements[slot].is_read = true);
        Self { requirements, of_inputs, first_output }
    }

    #[inline]
    pub(super) fn len(&self) -> usize {
        self.requirements.len()
    }

    /// The slot of an input or output. Other memory is not the caller's.
    #[inline]
    pub(super) fn of(&self, memory: Memory) -> Option<usize> {
        match memory {
            Memory::Input(index) => Some(self.of_inputs[index]),
            Memory::Output(index) => Some(self.first_output + index),
            Memory::Temporary(_) | Memory::Sizes | Memory::Positions => None,
        }
    }

    /// Checks the caller's buffers, and writes their addresses to `addresses`, which has a place for each slot.
    #[inline(always)]
    pub(super) fn collect<'a>(
        &self,
        inputs: impl Iterator<Item = &'a Raw> + Clone,
        outputs: impl ExactSizeIterator<Item = &'a Raw>,
        addresses: &mut [Address],
    ) -> Result<()> {
        check_count("input buffers", self.first_output, inputs.clone().count())?;
        check_count("outputs", self.len() - self.first_output, outputs.len())?;
        // Two plain loops: a chained iterator is not inlined, and would cost a small call a third of its time.
        let (of_inputs, of_outputs) = addresses.split_at_mut(self.first_output);
        for (index, (buffer, address)) in inputs.zip(of_inputs).enumerate() {
            *address = self.check(index, buffer)?;
        }
        for (index, (buffer, address)) in outputs.zip(of_outputs).enumerate() {
            *address = self.check(self.first_output + index, buffer)?;
        }
        Ok(())
    }

    #[inline(always)]
    fn check(&self, slot: usize, buffer: &Raw) -> Result<Address> {
        let Requirement { dtype, span, is_read } = self.requirements[slot];
        let fits = buffer.dtype == dtype && buffer.len >= span && (buffer.is_initialised || !is_read);
        if fits { Ok(Address(buffer.address)) } else { Err(self.unfit(slot, buffer)) }
    }

    #[cold]
    fn unfit(&self, slot: usize, buffer: &Raw) -> Error {
        let need = &self.requirements[slot];
        let cause = if buffer.dtype != need.dtype {
            format!("it is {}, but the kernel takes {}", buffer.dtype, need.dtype)
        } else if buffer.len < need.span {
            format!("its buffer has {} elements, but its layout needs {}", buffer.len, need.span)
        } else {
            "it is read in place, but is uninitialised".into()
        };
        match slot.checked_sub(self.first_output) {
            Some(output) => refusal("output", output, cause),
            None => refusal("input", self.of_inputs.iter().position(|&own| own == slot).unwrap_or(slot), cause),
        }
    }
}
