; Branches that leave no samples, and what the IR says of them. Each function has
; samples at line 1 and, if it calls @work, at line 2.
%string = type { i8, ptr }

define void @seen(ptr %s) !dbg !10 {
  %long = tail call i1 @is_long(ptr %s), !dbg !DILocation(line: 1, scope: !10)
  br i1 %long, label %free, label %done
free:
  call void @work(), !dbg !DILocation(line: 2, scope: !10)
  br label %done
done:
  ret void
}

define void @same_predicate(ptr %s) !dbg !11 {
  %long = call i1 @is_long(ptr %s), !dbg !DILocation(line: 1, scope: !11)
  %wide = zext i1 %long to i32
  %short = icmp eq i32 %wide, 0
  br i1 %short, label %then, label %done
then:
  br label %done
done:
  ret void
}

define void @seen_field(ptr %s) !dbg !12 {
  %at = getelementptr inbounds %string, ptr %s, i32 0, i32 1
  %data = load ptr, ptr %at, !dbg !DILocation(line: 1, scope: !12)
  %null = icmp eq ptr %data, null
  br i1 %null, label %fill, label %done
fill:
  call void @work(), !dbg !DILocation(line: 2, scope: !12)
  br label %done
done:
  ret void
}

define void @same_field(ptr %0) !dbg !13 {
  %2 = getelementptr inbounds %string, ptr %0, i32 0, i32 1
  %3 = load ptr, ptr %2, !dbg !DILocation(line: 1, scope: !13)
  %4 = icmp eq ptr %3, null
  br i1 %4, label %5, label %6
5:
  br label %6
6:
  %7 = getelementptr inbounds %string, ptr %0, i32 0, i32 0
  %8 = load ptr, ptr %7
  %9 = icmp eq ptr %8, null
  br i1 %9, label %other_field, label %done
other_field:
  br label %done
done:
  ret void
}

define void @cleanup(i1 %c) !dbg !14 {
entry:
  %x = freeze i1 %c, !dbg !DILocation(line: 1, scope: !14)
  br i1 %x, label %leave, label %inner
leave:
  call void @work(), !dbg !DILocation(line: 2, scope: !14)
  br label %outer
inner:
  %first = phi i32 [ 0, %entry ]
  br label %outer
outer:
  %where = phi i32 [ 7, %leave ], [ %first, %inner ]
  switch i32 %where, label %done [ i32 0, label %on
                                   i32 7, label %out ]
on:
  br label %done
out:
  br label %done
done:
  ret void
}

define void @constants(i64 %n) !dbg !15 {
  %x = add i64 %n, 1, !dbg !DILocation(line: 1, scope: !15)
  %known = call i1 @llvm.is.constant.i64(i64 %n)
  br i1 %known, label %fold, label %next
fold:
  br label %next
next:
  %yes = call i1 @always()
  %no = xor i1 %yes, true
  br i1 %no, label %never, label %done
never:
  br label %done
done:
  ret void
}

define void @four_turns(i32 %n) !dbg !16 {
entry:
  %x = add i32 %n, 1, !dbg !DILocation(line: 1, scope: !16)
  br label %test
test:
  %i = phi i32 [ 0, %entry ], [ %next, %body ]
  %more = icmp slt i32 %i, 8
  br i1 %more, label %body, label %done
body:
  %next = add nsw i32 %i, 2
  br label %test
done:
  ret void
}

define void @seven_bytes(ptr %p) !dbg !17 {
entry:
  %end = getelementptr inbounds i8, ptr %p, i64 7, !dbg !DILocation(line: 1, scope: !17)
  br label %body
body:
  %at = phi ptr [ %next, %body ], [ %p, %entry ]
  %next = getelementptr inbounds i8, ptr %at, i64 1
  %last = icmp eq ptr %next, %end
  br i1 %last, label %done, label %body
done:
  ret void
}

define void @may_break(i1 %c) !dbg !18 {
entry:
  %x = freeze i1 %c, !dbg !DILocation(line: 1, scope: !18)
  br label %test
test:
  %i = phi i32 [ 0, %entry ], [ %next, %body ]
  %more = icmp ult i32 %i, 8
  br i1 %more, label %body, label %done
body:
  %next = add i32 %i, 1
  br i1 %x, label %test, label %done
done:
  ret void
}

define i1 @always() {
  ret i1 true
}

declare i1 @is_long(ptr)
declare i1 @llvm.is.constant.i64(i64)
declare void @work()

!llvm.dbg.cu = !{!1}
!llvm.module.flags = !{!2}
!0 = !DIFile(filename: "branches.c", directory: ".")
!1 = distinct !DICompileUnit(language: DW_LANG_C99, file: !0, emissionKind: LineTablesOnly)
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = !DISubroutineType(types: !{})
!10 = distinct !DISubprogram(name: "seen", file: !0, type: !3, spFlags: DISPFlagDefinition, unit: !1)
!11 = distinct !DISubprogram(name: "same_predicate", file: !0, type: !3, spFlags: DISPFlagDefinition, unit: !1)
!12 = distinct !DISubprogram(name: "seen_field", file: !0, type: !3, spFlags: DISPFlagDefinition, unit: !1)
!13 = distinct !DISubprogram(name: "same_field", file: !0, type: !3, spFlags: DISPFlagDefinition, unit: !1)
!14 = distinct !DISubprogram(name: "cleanup", file: !0, type: !3, spFlags: DISPFlagDefinition, unit: !1)
!15 = distinct !DISubprogram(name: "constants", file: !0, type: !3, spFlags: DISPFlagDefinition, unit: !1)
!16 = distinct !DISubprogram(name: "four_turns", file: !0, type: !3, spFlags: DISPFlagDefinition, unit: !1)
!17 = distinct !DISubprogram(name: "seven_bytes", file: !0, type: !3, spFlags: DISPFlagDefinition, unit: !1)
!18 = distinct !DISubprogram(name: "may_break", file: !0, type: !3, spFlags: DISPFlagDefinition, unit: !1)
