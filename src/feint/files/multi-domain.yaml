# The four-room network of "Multiple Domain Cyberspace Attack and Defense Game Based on Reward Randomization
# Reinforcement Learning" (arXiv 2205.10990). Who may connect to what is read from its six attack steps.
version: 1
steps: 60
attacker_share: 0.4
attack_rate: 0.3
rooms:
  - {id: room 1}
  - {id: room 2}
  - {id: room 3, locked: true}
  - {id: room 4, locked: true}
devices:
  - {id: T1, room: room 1, console: true}
  - {id: D1, room: room 2, console: true, holds: [FW1 password]}
  - {id: FW1, room: room 3}
  - {id: T2, room: room 3, console: true}
  - {id: FW2, room: room 4}
  - {id: S1, room: room 4}
  - {id: S2, room: room 4}
  - {id: R, room: room 4}
  - {id: SW, room: room 4}
passwords: [FW1 password, FW2 password, S1 web password, S2 web password]
files: {security file: 100}
services:
  - {id: FW1 manager, device: FW1, password: FW1 password}
  - {id: T2 manager, device: T2, shell: true, holds: [FW2 password, S1 web password]}
  - {id: FW2 manager, device: FW2, password: FW2 password}
  - {id: S1 web, device: S1, password: S1 web password, holds: [S2 web password]}
  - {id: S2 web, device: S2, password: S2 web password, holds: [security file]}
rules:
  - {sources: [T1, D1], services: [FW1 manager]}
  - {sources: [T1, D1], services: [T2 manager], blocked_by: FW1}
  - {sources: [T2], services: [FW2 manager]}
  - {sources: [T1, D1], services: [S1 web, S2 web], blocked_by: FW2}
