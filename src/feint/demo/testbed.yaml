# The testbed of He, Tan et al. (2023): web, FTP, database and LDAP servers on Kubernetes.
# The paper names the servers; their images, and the policies between them, are ours.
apiVersion: v1
kind: Namespace
metadata: {name: front}
---
apiVersion: v1
kind: Namespace
metadata: {name: back}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: front}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
        - {name: web, image: "nginx:1.26", ports: [{name: http, containerPort: 80}]}
---
apiVersion: v1
kind: Service
metadata: {name: web, namespace: front}
spec: {type: LoadBalancer, selector: {app: web}, ports: [{port: 80}]}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: web, namespace: front}
spec:
  podSelector: {matchLabels: {app: web}}
  ingress:
    - ports: [{port: http}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: ftp, namespace: front}
spec:
  selector: {matchLabels: {app: ftp}}
  template:
    metadata: {labels: {app: ftp}}
    spec:
      containers:
        - {name: ftp, image: "vsftpd:3.0.5", ports: [{name: ftp, containerPort: 21}]}
---
apiVersion: v1
kind: Service
metadata: {name: ftp, namespace: front}
spec: {selector: {app: ftp}, ports: [{port: 21}]}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: ftp, namespace: front}
spec:
  podSelector: {matchLabels: {app: ftp}}
  ingress:
    - ports: [{port: ftp}]
      from:
        - namespaceSelector: {}
          podSelector: {matchExpressions: [{key: app, operator: In, values: [web]}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: database, namespace: back}
spec:
  selector: {matchLabels: {app: database}}
  template:
    metadata: {labels: {app: database}}
    spec:
      containers:
        - {name: database, image: "mysql:8.0", ports: [{name: mysql, containerPort: 3306}]}
---
apiVersion: v1
kind: Service
metadata: {name: database, namespace: back}
spec: {selector: {app: database}, ports: [{port: 3306}]}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: database, namespace: back}
spec:
  podSelector: {matchLabels: {app: database}}
  ingress:
    - ports: [{port: mysql}]
      from:
        - namespaceSelector: {}
          podSelector: {matchExpressions: [{key: app, operator: In, values: [web]}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: ldap, namespace: back}
spec:
  selector: {matchLabels: {app: ldap}}
  template:
    metadata: {labels: {app: ldap}}
    spec:
      containers:
        - {name: ldap, image: "openldap:2.6", ports: [{name: ldap, containerPort: 389}]}
---
apiVersion: v1
kind: Service
metadata: {name: ldap, namespace: back}
spec: {selector: {app: ldap}, ports: [{port: 389}]}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: ldap, namespace: back}
spec:
  podSelector: {matchLabels: {app: ldap}}
  ingress:
    - ports: [{port: ldap}]
      from:
        - namespaceSelector: {}
          podSelector: {matchExpressions: [{key: app, operator: In, values: [ftp, database]}]}
