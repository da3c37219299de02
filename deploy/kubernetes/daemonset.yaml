apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: pmdapapi
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: pmdapapi}
  template:
    metadata:
      labels: {app.kubernetes.io/name: pmdapapi}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      nodeSelector: {kubernetes.io/os: linux}
      tolerations: [{operator: Exists}]
      securityContext:
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: pmcd
          image: pmdapapi
          args: [pmcd, -f, -A, -i, 127.0.0.1, -l, "-", -H, $(NODE)]
          env:
            - name: NODE
              valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
              add:
                - PERFMON # counts on every CPU
                - BPF # divides the counts among cgroups
                - SETUID # with SETGID: pmcd and the agent give up root once they have started
                - SETGID
          # pmcd cannot start the agent again once it has given up root.
          livenessProbe:
            exec: {command: [sh, -c, "pmprobe papi.control.state | grep -q ' 1$'"]}
            periodSeconds: 30
            timeoutSeconds: 10
          resources:
            requests: {cpu: 20m, memory: 64Mi}
          volumeMounts:
            - {name: cgroups, mountPath: /sys/fs/cgroup, readOnly: true}
            - {name: names, mountPath: /var/log/containers, readOnly: true}
            - {name: config, mountPath: /etc/pcp/hwpapi, readOnly: true}
            - {name: socket, mountPath: /run/pcp}
            - {name: state, mountPath: /var/lib/pcp/config/pmda}
            - {name: scratch, mountPath: /var/tmp}
        - name: pmproxy
          image: pmdapapi
          args: [pmproxy, -f, -A, -p, "44322", -l, "-"]
          ports: [{name: metrics, containerPort: 44322}]
          securityContext:
            runAsNonRoot: true
            runAsUser: 4432
            runAsGroup: 4432
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          resources:
            requests: {cpu: 20m, memory: 32Mi}
          volumeMounts:
            - {name: proxy, mountPath: /run/pcp}
            - {name: proxy, mountPath: /var/lib/pcp/tmp/pmproxy}
      volumes:
        # To find the other pods' cgroups.
        - {name: cgroups, hostPath: {path: /sys/fs/cgroup, type: Directory}}
        # Links whose names tell the containers' names. The logs that they point to are not mounted.
        - {name: names, hostPath: {path: /var/log/containers, type: DirectoryOrCreate}}
        - {name: config, configMap: {name: pmdapapi}}
        # For pmcd's unix socket, which alone takes stores. pmproxy uses the pod's loopback instead.
        - {name: socket, emptyDir: {}}
        # The state file and the checkpoint, which carry the counts across a restart of the container.
        - {name: state, emptyDir: {}}
        - {name: proxy, emptyDir: {}}
        - {name: scratch, emptyDir: {}} # for the pcp command
