package lab

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"
)

func TestAnEarlierSnapshotOutlivesAFailedCollect(t *testing.T) {
	small, large, disk := size{3, 3, 3}.save(t, "json"), size{500, 10_000, 1_000}.save(t, "json"), t.TempDir()
	file := disk + "/snapshot"
	mount := func(options string) { sh(t, "", "mount -t tmpfs -o "+options+" tmpfs "+disk) }
	mount("size=64k")
	t.Cleanup(func() { cleanUp(t, "umount "+disk) })
	kubeseam(t, "collect", file, small).expect(t, 0)
	earlier := string(must(os.ReadFile(file))(t))
	isWhole := func() bool { return string(must(os.ReadFile(file))(t)) == earlier }
	drafts := func() int { return len(must(filepath.Glob(disk + "/.snapshot*"))(t)) }

	kubeseam(t, "collect", file, large).expect(t, 2, "was not written", "no space left")
	if !isWhole() || drafts() > 0 {
		t.Errorf("after a full disk: whole is %t, with %d drafts", isWhole(), drafts())
	}

	mount("remount,size=64m")
	cmd := exec.CommandContext(t.Context(), "kubeseam", "collect", file, large)
	must(0, cmd.Start())(t)
	for deadline := time.Now().Add(time.Minute); drafts() == 0 && time.Now().Before(deadline); {
		time.Sleep(time.Millisecond)
	}
	must(0, cmd.Process.Kill())(t)
	if err := cmd.Wait(); err == nil || !isWhole() {
		t.Errorf("after a kill (%v): whole is %t", err, isWhole())
	}
}
