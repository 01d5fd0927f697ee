package main

import "testing"

func TestDemangle(t *testing.T) {
	enterDirWith(t, map[string]string{
		"samples":  "_Z3fooi:9:1\n 1: 4 _ZN1a1bEv:4\n 2: _RNvCs1234_7mycrate3bar:5\n  1: 5\nmain:1:0\n 1: 1\n",
		"other":    "main:1:0\n 1: 1\n",
		"contexts": "[_Z1fv:3 @ _Z1gv.llvm.77]:5:1\n",
		"counters": ":ir\ndir/a.cc;_ZL5localv\n7\n1\n5\n1\n0\n1\n1\n_Z3fooi:5\n",
		"escape":   "_Z2\x1bcv:1:0\n",
	})
	checkOutcomes(t, map[string]outcome{
		"show samples":                               {stdout: "  _Z3fooi\n"},
		"show --demangle samples":                    {stdout: "  foo(int)\n               1              0  main\n"},
		"show --demangle samples --function=_Z3fooi": {stdout: "calls a::b():4\n  2: inlined mycrate::bar: total 5"},
		"show --demangle contexts":                   {stdout: "[f():3 @ g() [clone .llvm.77]]"},
		"show --demangle counters":                   {stdout: "  dir/a.cc;local()\n"},
		"show --demangle escape":                     {stdout: `"\x1bc()"`},
		"overlap --demangle samples other":           {stdout: "  foo(int)\n"},

		"show --demangle counters --function=dir/a.cc;_ZL5localv": {stdout: "site 0: foo(int):5\n"},
	})
}

func TestCallGraphCommands(t *testing.T) {
	const header = "GO PREPROFILE V1\n"
	enterDirWith(t, map[string]string{
		"old":   header + "main.main\nmain.f\n2 900\nmain.f\nmain.g\n1 99\nmain.f\nmain.h\n3 1\n",
		"new":   header + "main.main\nmain.f\n2 900\nmain.f\nmain.h\n3 100\n",
		"remap": "main.f main.k\n",
	})
	mustRun(t, "merge", "old", "-o", "old.pprof")
	checkOutcomes(t, map[string]outcome{
		"show old.pprof": {stdout: "Functions:          4\nEdges:              3\nHot edges:          2\n" +
			"Total weight:       1000\n\n          Weight  Offset  Hottest edges\n" +
			"             900       2  main.main -> main.f\n"},
		"show old --function=main.f": {stdout: "main.f:\n  1: calls main.g: weight 99\n  3: calls main.h: weight 1\n" +
			"  called by main.main at 2: weight 900\n"},
		"show old --function=main.x": {status: 1, stderr: "main.x: function not found"},

		"overlap old.pprof new": {stdout: "Similarity:         90.100%\n"},
		"overlap old new":       {stdout: "Edges that became hot\n             100       3  main.f -> main.h\n"},
		"overlap new old":       {stdout: "Edges that are no longer hot\n             100       3  main.f -> main.h\n"},

		"merge --text old --function=f$":    {stdout: header + "main.f\nmain.g\n1 99\nmain.f\nmain.h\n3 1\n", stderr: "removed"},
		"merge --text old --no-function=f$": {stdout: header + "main.main\nmain.f\n2 900\n", stderr: "removed: main.f"},
		"merge --text new -r remap":         {stdout: "main.main\nmain.k\n2 900\nmain.k\nmain.h\n3 100\n"},
	})
}
