package instrelf

import (
	"bytes"
	"context"
	"debug/dwarf"
	"encoding/binary"
	"errors"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/codec/instrraw"
	"github.com/pgokit/pgokit/internal/machine/elffile"
)

// With -profile-correlate=debug-info, a function's counters are a variable in DWARF:
//
//	DW_TAG_variable          DW_AT_location (DW_OP_addrx 2)
//	  DW_TAG_LLVM_annotation DW_AT_name ("Function Name") DW_AT_const_value ("a.c;odd")
//	  DW_TAG_LLVM_annotation DW_AT_name ("CFG Hash")      DW_AT_const_value (382993475055910911)
//	  DW_TAG_LLVM_annotation DW_AT_name ("Num Counters")  DW_AT_const_value (2)
const (
	tagAnnotation dwarf.Tag = 0x6000

	keyName     = "Function Name"
	keyHash     = "CFG Hash"
	keyCounters = "Num Counters"
)

func readProbes(ctx context.Context, file *elffile.File) ([]instrraw.Probe, error) {
	// Most executables have none, and this spares them the reading of all their DWARF.
	strs, err := contentOf(file, ".debug_str")
	if err != nil || !bytes.Contains(strs, []byte(keyCounters+"\x00")) {
		return nil, err
	}
	addresses, err := contentOf(file, ".debug_addr")
	if err != nil {
		return nil, err
	}
	data, err := file.Debug.DWARF()
	if err != nil {
		return nil, elffile.Damaged("the DWARF", err)
	}
	r := probeReader{Reader: data.Reader(), addresses: addresses}
	if err := r.readAll(ctx); err != nil {
		return nil, elffile.Damaged("the DWARF", err)
	}
	return r.probes, ctx.Err()
}

type probeReader struct {
	*dwarf.Reader
	addresses     []byte // the section .debug_addr
	unitAddresses uint64 // where those of the current unit start
	probes        []instrraw.Probe
}

func (r *probeReader) readAll(ctx context.Context) error {
	for ctx.Err() == nil {
		entry, err := r.Next()
		if entry == nil {
			return err
		}
		switch {
		case entry.Tag == dwarf.TagCompileUnit:
			base, _ := entry.Val(dwarf.AttrAddrBase).(int64)
			r.unitAddresses = uint64(base)
		case entry.Tag == dwarf.TagVariable && entry.Children:
			if err := r.readVariable(entry); err != nil {
				return err
			}
		}
	}
	return nil
}

// readVariable consumes the children of a variable, and keeps it if it is a probe.
func (r *probeReader) readVariable(variable *dwarf.Entry) error {
	var probe instrraw.Probe
	hasHash := false
	for {
		child, err := r.Next()
		if err != nil {
			return err
		}
		if child == nil {
			return errors.New("a variable has no end")
		}
		if child.Tag == 0 {
			break
		}
		r.SkipChildren()
		if child.Tag != tagAnnotation {
			continue
		}
		value := child.Val(dwarf.AttrConstValue)
		number, isNumber := value.(int64)
		switch key, _ := child.Val(dwarf.AttrName).(string); key {
		case keyName:
			if name, _ := value.(string); name != "" {
				probe.Name = funcref.Name(name)
			}
		case keyHash:
			probe.Hash = uint64(number)
			hasHash = isNumber
		case keyCounters:
			probe.Count = uint64(number)
		}
	}
	expression, _ := variable.Val(dwarf.AttrLocation).([]byte)
	probe.Address = r.addressIn(expression)
	if !probe.Name.IsZero() && hasHash && probe.Count != 0 && probe.Address != 0 {
		r.probes = append(r.probes, probe)
	}
	return nil
}

// addressIn returns the fixed address that a location names, or 0.
func (r *probeReader) addressIn(expression []byte) uint64 {
	const opAddress, opAddressIndex = 0x03, 0xa1
	size := uint64(r.AddressSize())
	var field []byte
	switch {
	case len(expression) == 0:
	case expression[0] == opAddress:
		field = expression[1:]
	case expression[0] == opAddressIndex:
		index, _ := binary.Uvarint(expression[1:])
		field = r.addresses[min(r.unitAddresses+index*size, uint64(len(r.addresses))):]
	}
	switch {
	case size == 8 && len(field) >= 8:
		return r.ByteOrder().Uint64(field)
	case size == 4 && len(field) >= 4:
		return uint64(r.ByteOrder().Uint32(field))
	}
	return 0
}
