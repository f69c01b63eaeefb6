package flags

import "testing"

func TestReadComment(t *testing.T) {
	for want, comments := range map[string][]string{
		"boolean": {
			"是否启用，0=否，1=是", "0: off, 1: on", "1-是 0-否", "0否1是", "是否删除（０：未删除；１：已删除）", "0 = No, 1 = Yes", "yes=1, no=0",
			"0表示禁用,1表示启用", "1 true 0 false", "0: not deleted, 1: yes", "added in 2024; 0 disabled, 1 enabled", "是(1) 否(0)",
			"是否上架", " 是否已删除", "是否", "是否删除：0正常 1删除", "是否禁用 0启用 1禁用", "是否默认 0/1", "是否会员（2024年新增）", "是否VIP，默认0",
		},
		"integer": {
			"1=是 2=否", "0=是,1=否", "0: off, 1: on, 2: auto", "-1 unknown, 0 no, 1 yes", "0/1/2", "0否1是2未知", "on=0, off=1", "new=1, paid=2",
			"是否有效 1有效 2无效", "是否删除 0是 1否", "是否删除：0删除 1正常", "是否通过 -1拒绝 0待审 1通过", "是否显示 0,1,2",
			"0~3", "取值0-2", "values 0 to 10",
		},
		"nothing": {"", "0=女,1=男", "whether the user is active", "0/1", "since release v2.5", "0 normal, 1 online", "标记是否上架", "是否上架 默认2"},
	} {
		for _, comment := range comments {
			got := "nothing"
			if isFlag, says := readComment(comment); isFlag {
				got = "boolean"
			} else if says {
				got = "integer"
			}
			if got != want {
				t.Errorf("%q says %s, want %s", comment, got, want)
			}
		}
	}
}
