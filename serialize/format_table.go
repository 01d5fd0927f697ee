package serialize

import (
	"github.com/pgokit/pgokit/internal/codec/samplegcov"
	"github.com/pgokit/pgokit/profile"
)

// A formatRow says all about a format. A new format is a codec package, a
// constant and a row.
type formatRow struct {
	name string
	kind profile.Kind // the model that Read makes of it

	// The signatures, in the order that they are tried. No input fits two rows.
	magic    []string        // what an input starts with
	isBinary func(head) bool // where that is not enough
	isText   func(textStart) bool

	// The format holds each model that has a reader here. Without a writer it is only read.
	sample sampleCodec
	instr  instrCodec
	graph  graphCodec
}

// formatTable returns the rows, by Format. That of zero is empty.
func formatTable() []formatRow {
	return []formatRow{
		SampleText: {
			name:   "sample-text",
			kind:   profile.KindSample,
			isText: textStart.isSample,
			sample: sampleCodec{read: readSampleText, write: writeSampleText},
		},
		SampleBinary: {
			name:   "sample-binary",
			kind:   profile.KindSample,
			magic:  []string{"\xff\xe5\xd0\xb1\xf4\xc9\x94\xa8\x53"},
			sample: sampleCodec{read: readSampleBinary, write: writeSampleBinary},
		},
		SampleExtBinary: {
			name:   "sample-extbinary",
			kind:   profile.KindSample,
			magic:  []string{"\x84\xe4\xd0\xb1\xf4\xc9\x94\xa8\x53"},
			sample: sampleCodec{read: readSampleExt, write: writeSampleExt},
		},
		SampleCompactBinary: {
			name:   "sample-compbinary",
			kind:   profile.KindSample,
			magic:  []string{"\x82\xe4\xd0\xb1\xf4\xc9\x94\xa8\x53"},
			sample: sampleCodec{read: readSampleCompact},
		},
		SampleGCOV: {
			name:     "sample-gcov",
			kind:     profile.KindSample,
			isBinary: isGCOV,
			sample:   sampleCodec{read: readGCOV, write: gcovWriter(samplegcov.VersionLLVM)},
		},
		SampleGCOV2: {
			name:   "sample-gcov2",
			kind:   profile.KindSample,
			magic:  []string{"adcg\x02\x00\x00\x00"},
			sample: sampleCodec{read: readGCOV, write: gcovWriter(samplegcov.Version2)},
		},
		SampleGCOV1: {
			name:   "sample-gcov1",
			kind:   profile.KindSample,
			magic:  []string{"adcg\x01\x00\x00\x00"},
			sample: sampleCodec{read: readGCOV, write: gcovWriter(samplegcov.Version1)},
		},
		SampleGCOV3: {
			name: "sample-gcov3",
			kind: profile.KindSample,
			// The second is LLVM's version word and then a summary, as create_gcov writes by default.
			magic:  []string{"adcg\x03\x00\x00\x00", "adcg*704\x00\x00\x00\x00\x00\x00\x00\xa8"},
			sample: sampleCodec{read: readGCOV, write: gcovWriter(samplegcov.Version3)},
		},
		InstrText: {
			name:   "instr-text",
			kind:   profile.KindInstr,
			isText: textStart.isInstr,
			instr:  instrCodec{add: addInstrText, write: writeInstrText},
		},
		InstrRaw: {
			name: "instr-raw",
			kind: profile.KindInstr,
			// For 64 and 32 bits, in either byte order.
			magic: []string{"\x81rforpl\xff", "\x81Rforpl\xff", "\xfflprofr\x81", "\xfflprofR\x81"},
			instr: instrCodec{add: addInstrRaw},
		},
		InstrIndexed: {
			name:  "instr-indexed",
			kind:  profile.KindInstr,
			magic: []string{"\xfflprofi\x81"},
			instr: instrCodec{add: addInstrIndexed, write: writeInstrIndexed},
		},
		Pprof: {
			name:     "pprof",
			kind:     profile.KindCallGraph,
			magic:    []string{"\x1f\x8b"}, // gzip
			isBinary: isPprof,
			graph:    graphCodec{read: readPprofGraph, write: writePprofGraph},
			sample:   sampleCodec{read: readSamplePprof, write: writePprofSample},
		},
		Preprofile: {
			name:   "preprofile",
			kind:   profile.KindCallGraph,
			isText: textStart.isPreprofile,
			graph:  graphCodec{read: readPreprofile, write: writePreprofile},
		},
	}
}

// row returns the format's row, which is empty if f is not a format.
func (f Format) row() formatRow {
	table := formatTable()
	if int(f) >= len(table) {
		return formatRow{}
	}
	return table[f]
}

// holds reports whether the format can be read as a model.
func (f Format) holds(kind profile.Kind) bool {
	switch row := f.row(); kind {
	case profile.KindSample:
		return row.sample.read != nil
	case profile.KindInstr:
		return row.instr.add != nil
	case profile.KindCallGraph:
		return row.graph.read != nil
	}
	return false
}

func (f Format) isWritten() bool {
	row := f.row()
	return row.sample.write != nil || row.instr.write != nil || row.graph.write != nil
}
