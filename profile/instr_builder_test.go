package profile_test

import (
	"testing"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/profile"
)

func TestBuilderReportsAHashWithBit60(t *testing.T) {
	for flags, want := range map[profile.InstrFlags]int{0: 1, profile.InstrIR: 1, profile.InstrContextSensitive: 0} {
		var b profile.InstrBuilder
		b.AddFlags(flags)
		b.AddRecord(funcref.Name("plain"), 1<<60-1, 5)
		b.AddRecord(funcref.Name("unlucky"), 1<<60|7, 5)
		b.AddRecord(funcref.Name("unlucky"), 1<<60|7, 5)
		var losses []profile.Loss
		_, err := b.Build(&profile.MergeOptions{OnLoss: func(l profile.Loss) { losses = append(losses, l) }})
		if err != nil || len(losses) != want {
			t.Fatalf("with the flags %v, the losses are %v, and the error %v", flags, losses, err)
		}
		for _, l := range losses {
			if l.Kind != profile.LossVersion || !l.Function.Equal(funcref.Name("unlucky")) {
				t.Errorf("the loss is %v", l)
			}
		}
	}
}

func TestBuildersHashesDoNotRaiseTheVersion(t *testing.T) {
	oldestVersion := func(flags profile.InstrFlags, hash uint64) int {
		var b profile.InstrBuilder
		b.AddFlags(flags)
		b.AddRecord(funcref.Name("f"), hash, 5)
		p, err := b.Build(nil)
		if err != nil {
			t.Fatal(err)
		}
		return p.OldestVersion()
	}
	for _, flags := range []profile.InstrFlags{0, profile.InstrIR} {
		for bit := range 64 {
			if got, want := oldestVersion(flags, 1<<bit), oldestVersion(flags, 0); got != want {
				t.Errorf("with the flags %v, bit %d raises the version from %d to %d", flags, bit, want, got)
			}
		}
	}
}
