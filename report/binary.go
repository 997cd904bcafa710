package report

import (
	"bytes"
	"fmt"

	"github.com/peak-profiler/peak/internal/packed"
)

// MarshalBinary encodes a profile for another rank of the same job. The encoding
// is not stable: only the same version of this package reads it. Save is for keeping.
func (p *Profile) MarshalBinary() ([]byte, error) {
	rest := *p.storable()
	const usualRow = 192
	data := bytes.NewBuffer(packed.Append(make([]byte, 0, usualRow*len(p.Functions)+bytes.MinRead), &rest.Functions))
	rest.Functions, rest.MissingRanks = nil, nil
	err := encodePart(&readable{to: data, bytes: data.Len()}, &rest)
	return data.Bytes(), err
}

// UnmarshalBinary reads what MarshalBinary wrote, with the checks and limits of
// Open. It leaves MissingRanks to Merge.
func (p *Profile) UnmarshalBinary(data []byte) error {
	if len(data) > maxPartBytes {
		return fmt.Errorf("the profile is over %d MiB, the limit for one part of a run", maxPartBytes>>20)
	}
	var functions []Function
	rest, err := packed.Decode(data, &functions)
	if err != nil {
		return fmt.Errorf("the profile cannot be read: %w", err)
	}
	read, err := decodePart(rest)
	if err != nil {
		return fmt.Errorf("the profile %w", err)
	}
	read.Functions = functions
	if err := read.check(); err != nil {
		return fmt.Errorf("the profile is damaged: %w", err)
	}
	*p = *read
	return nil
}
