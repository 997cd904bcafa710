package breakpoint

import (
	"encoding/binary"
	"slices"

	"github.com/peak-profiler/peak/breakpoint/internal/a64"
)

// assemble writes the body: the entry's instructions, then each branch that loops back to them.
func assemble(kind Kind, entry []a64.Instruction, patched a64.Instruction, loops []a64.Instruction) *Plan {
	plan, copies := &Plan{kind: kind}, map[uint64]int{}
	var body a64.Code
	move := func(run ...a64.Instruction) {
		for i, in := range run {
			copies[in.Addr], plan.mayFault = len(body.Bytes), plan.mayFault || in.MayFault()
			if body.Move(in) && i == len(run)-1 {
				body.Jump(in.Addr + a64.Size)
			}
		}
	}
	overwrite := func(in a64.Instruction, to int) {
		plan.edits = append(plan.edits, edit{addr: in.Addr, old: binary.LittleEndian.AppendUint32(nil, in.Word), to: to})
	}

	move(entry...)
	for _, in := range loops {
		overwrite(in, len(body.Bytes))
		move(in)
	}
	for _, r := range body.References {
		if offset, ok := copies[r.Target]; ok && r.Jumps {
			_ = a64.Link(body.Bytes[r.At:], uint64(r.At), uint64(offset)) // the body is far shorter than a jump
		} else {
			plan.links = append(plan.links, link{at: r.At, target: r.Target})
		}
	}

	if patched != entry[0] && entry[0].Signs() {
		// The handler expects a plain return address, and the body signs it again.
		overwrite(patched, len(body.Bytes))
		body.Add(a64.StripReturnSign)
		plan.links = append(plan.links, link{at: len(body.Bytes), handler: true})
		body.Jump(0)
	} else {
		overwrite(patched, 0)
	}
	if kind == Trap {
		plan.edits[len(loops)].form = writeTrap
	}
	plan.body = slices.Clip(body.Bytes)
	return plan
}

// fill completes the field in a body that will be at addr.
func (l link) fill(body []byte, bias, addr uint64) error {
	return a64.Link(body[l.at:], addr+uint64(l.at), bias+l.target)
}

// encode returns the bytes of the patch.
func (e edit) encode(bias, to uint64) ([]byte, error) {
	var code a64.Code
	if e.form == writeTrap {
		code.Add(a64.Trap)
		return code.Bytes, nil
	}
	code.Jump(to)
	return code.Bytes, a64.Link(code.Bytes, bias+e.addr, to)
}
