package main

import "testing"

func TestMergeForGCC(t *testing.T) {
	enterDirWith(t, map[string]string{"samples": "f:1:1\n 1: 1\n", "blocks": "f:3:1\n 1: 2\n 1.1: 1\n"})
	mustRun(t, "merge", "samples", "--gcc-release=16", "-o", "gcov")
	checkOutcomes(t, map[string]outcome{
		"merge samples --gcc-release=11":        {stdout: "adcg\x01\x00"},
		"merge samples --gcc --gcc-release=16":  {stdout: "adcg\x03\x00"},
		"merge blocks --gcc2 --gcc-release=13":  {stdout: "adcg\x02\x00"},
		"merge blocks --gcc-release=12":         {stdout: "adcg\x02\x00", stderr: "keeps its largest count"},
		"merge blocks --gcc2":                   {stdout: "adcg\x02\x00", stderr: "GCC 12 ignores"},
		"merge samples --gcc2 --gcc-release=16": {status: 1, stderr: "GCC 16 reads only"},
		"merge samples --text --gcc-release=12": {status: 1, stderr: "GCC 12 reads only"},
		"merge samples --gcc-release=10":        {status: 1, stderr: "11 to 16"},

		"merge gcov samples":          {stdout: "\x84\xe4", stderr: "--gcc-release=N writes for GCC"},
		"merge gcov --extbinary":      {stdout: "\x84\xe4"},
		"merge gcov --gcc-release=16": {stdout: "adcg\x03\x00"},
		"merge samples":               {stdout: "\x84\xe4"},
	})
}
