package pprof

import (
	"slices"
	"strconv"
)

// A LabelFilter picks samples, as serialize.ReadOptions describes. Each map gives
// the values that match for a key; with none listed, any does.
type LabelFilter struct {
	Keep, Drop map[string][]string
}

// A label is one label of a sample. A number is spelled in decimal.
type label struct{ key, value []byte }

func (f LabelFilter) isSet() bool { return len(f.Keep) > 0 || len(f.Drop) > 0 }

func (f LabelFilter) accepts(labels []label) bool {
	for key, values := range f.Keep {
		if !hasLabel(labels, key, values) {
			return false
		}
	}
	for key, values := range f.Drop {
		if hasLabel(labels, key, values) {
			return false
		}
	}
	return true
}

func hasLabel(labels []label, key string, values []string) bool {
	return slices.ContainsFunc(labels, func(l label) bool {
		return string(l.key) == key && (len(values) == 0 || slices.Contains(values, string(l.value)))
	})
}

// label checks a label, and keeps it in d.labels if the filter asks about its key.
func (d *decoder) label(f *field) {
	v := d.flat(f, labelShape)
	if !d.opts.Labels.isSet() {
		return
	}
	l := label{key: d.text(v[labelKey]), value: d.text(v[labelText])}
	_, kept := d.opts.Labels.Keep[string(l.key)]
	_, dropped := d.opts.Labels.Drop[string(l.key)]
	if !kept && !dropped {
		return
	}
	if v[labelText] == 0 && v[labelNumber] != 0 {
		l.value = strconv.AppendInt(nil, int64(v[labelNumber]), 10)
	}
	d.labels = append(d.labels, l)
}
