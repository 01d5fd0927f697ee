package serialize

import "github.com/pgokit/pgokit/profile"

// A formatRow says how to recognize a format. A new format is a codec package, a
// constant, a row, and a case among the codecs of its model. The codecs are not in
// the rows, so that a program that only looks functions up does not link them all.
type formatRow struct {
	name string
	kind profile.Kind // the model that Read makes of it

	// The signatures, in the order that they are tried. No input fits two rows.
	magic    []string        // what an input starts with
	isBinary func(head) bool // where that is not enough
	isText   func(textStart) bool
}

// formatTable returns the rows, by Format. That of zero is empty.
func formatTable() []formatRow {
	return []formatRow{
		SampleText: {
			name:   "sample-text",
			kind:   profile.KindSample,
			isText: textStart.isSample,
		},
		SampleBinary: {
			name:  "sample-binary",
			kind:  profile.KindSample,
			magic: []string{"\xff\xe5\xd0\xb1\xf4\xc9\x94\xa8\x53"},
		},
		SampleExtBinary: {
			name:  "sample-extbinary",
			kind:  profile.KindSample,
			magic: []string{"\x84\xe4\xd0\xb1\xf4\xc9\x94\xa8\x53"},
		},
		SampleCompactBinary: {
			name:  "sample-compbinary",
			kind:  profile.KindSample,
			magic: []string{"\x82\xe4\xd0\xb1\xf4\xc9\x94\xa8\x53"},
		},
		SampleGCOV: {
			name:     "sample-gcov",
			kind:     profile.KindSample,
			isBinary: isGCOV,
		},
		SampleGCOV2: {
			name:  "sample-gcov2",
			kind:  profile.KindSample,
			magic: []string{"adcg\x02\x00\x00\x00"},
		},
		SampleGCOV1: {
			name:  "sample-gcov1",
			kind:  profile.KindSample,
			magic: []string{"adcg\x01\x00\x00\x00"},
		},
		SampleGCOV3: {
			name: "sample-gcov3",
			kind: profile.KindSample,
			// The second is LLVM's version word and then a summary, as create_gcov writes by default.
			magic: []string{"adcg\x03\x00\x00\x00", "adcg*704\x00\x00\x00\x00\x00\x00\x00\xa8"},
		},
		InstrText: {
			name:   "instr-text",
			kind:   profile.KindInstr,
			isText: textStart.isInstr,
		},
		InstrRaw: {
			name: "instr-raw",
			kind: profile.KindInstr,
			// For 64 and 32 bits, in either byte order.
			magic: []string{"\x81rforpl\xff", "\x81Rforpl\xff", "\xfflprofr\x81", "\xfflprofR\x81"},
		},
		InstrIndexed: {
			name:  "instr-indexed",
			kind:  profile.KindInstr,
			magic: []string{"\xfflprofi\x81"},
		},
		Pprof: {
			name:     "pprof",
			kind:     profile.KindCallGraph,
			magic:    []string{gzipMagic}, // only to tell that an input ends inside it
			isBinary: isPprof,
		},
		Preprofile: {
			name:   "preprofile",
			kind:   profile.KindCallGraph,
			isText: textStart.isPreprofile,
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
	return kind != 0 && f.Kind() == kind || f == Pprof && kind == profile.KindSample
}

// textFormatOf returns the format that a model has as text.
func textFormatOf(kind profile.Kind) Format {
	return [...]Format{
		profile.KindSample:    SampleText,
		profile.KindInstr:     InstrText,
		profile.KindCallGraph: Preprofile,
	}[kind]
}

func (f Format) isWritten() bool {
	return f.sampleCodec().write != nil || f.instrCodec().write != nil || f.graphCodec().write != nil
}
