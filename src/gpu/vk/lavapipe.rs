//! Two changes that let lavapipe run the kernels. Neither changes what a kernel computes.

use crate::DeviceKind;
use crate::gpu::caps::Caps;

const HEADER_WORDS: usize = 5;
const OP_CONSTANT: u32 = 43;
const OP_CONTROL_BARRIER: u32 = 224;
const OP_MEMORY_BARRIER: u32 = 225;
const OP_LOOP_MERGE: u32 = 246;
const OP_TYPE_COOPERATIVE_MATRIX: u32 = 4456;
const SUBGROUP_SCOPE: u32 = 3;
const UNROLL: u32 = 1;
const DONT_UNROLL: u32 = 2;

pub(crate) fn adapt(spirv: Vec<u32>, caps: &Caps) -> Vec<u32> {
    if caps.kind != DeviceKind::Software || !caps.name.starts_with("llvmpipe") {
        return spirv;
    }
    let (header, mut rest) = spirv.split_at(HEADER_WORDS);
    let mut adapted = header.to_vec();
    let (mut subgroup_scopes, mut has_matrices) = (Vec::new(), false);
    while let Some(instruction) = rest.first().and_then(|first| rest.split_off(..(first >> 16) as usize)) {
        match (instruction[0] & 0xffff, &instruction[1..]) {
            // It counts a subgroup's barrier as one of the workgroup's, so subgroups that do
            // different jobs fall out of step. Its subgroups run in lockstep and need no waiting.
            (OP_CONTROL_BARRIER, &[execution, memory, semantics]) if subgroup_scopes.contains(&execution) => {
                adapted.extend([3 << 16 | OP_MEMORY_BARRIER, memory, semantics]);
            }
            // It expands each matrix multiply into hundreds of instructions, and would take
            // minutes to compile an unrolled kernel.
            (OP_LOOP_MERGE, &[merge, next, UNROLL]) if has_matrices => {
                adapted.extend([instruction[0], merge, next, DONT_UNROLL]);
            }
            (opcode, operands) => {
                has_matrices |= opcode == OP_TYPE_COOPERATIVE_MATRIX;
                if let (OP_CONSTANT, &[_, id, SUBGROUP_SCOPE]) = (opcode, operands) {
                    subgroup_scopes.push(id);
                }
                adapted.extend(instruction);
            }
        }
    }
    adapted
}
