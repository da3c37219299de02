"""Runs a script where it may install things: in private namespaces, over throw-away overlays."""
import pytest

from harness import TOP, run

SET_UP = """
for place in etc var usr; do
    mkdir -p $0/$place/upper $0/$place/work
    mount -t overlay none -o lowerdir=/$place,upperdir=$0/$place/upper,workdir=$0/$place/work /$place
done
mount -t tmpfs none /run
ip link set lo up
hostname localhost
unset PCP_CONF BUILD PAPI_PREFIX MAKEFLAGS
sudo() { "$@"; }
value() { pminfo -f "$1" | sed -n 's/.* value //p'; }
restart_pmcd() { PCPQA_SYSTEMD=no /etc/init.d/pmcd restart; /usr/lib/pcp/bin/pmcd_wait -t 30; }
cd $0
"""


def checkout(directory):
    """Commits the working tree to a new repository, and returns that's URL."""
    names = run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=TOP).stdout
    run("cpio", "--quiet", "-0pdm", directory, input=names, cwd=TOP)
    run("sh", "-ec", "git init -q; git add -A; git -c user.name=test -c user.email=test@example.org "
                     "commit -qm test", cwd=directory)
    return f"file://{directory}"


def isolated(script, directory):
    """Every process of the script ends with it."""
    unshare = ["unshare", "-m", "-p", "-n", "-u", "-f", "--kill-child", "--mount-proc"]
    if run(*unshare, "true", check=False).returncode:
        pytest.skip("cannot make private namespaces")
    # The overlays' own files must not lie under an overlay.
    return run(*unshare, "bash", "-exc", "mount -t tmpfs none $0" + SET_UP + script, directory,
               stdin=-3, timeout=900).stdout
