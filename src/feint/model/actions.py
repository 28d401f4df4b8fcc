"""The actions of the deception paper's Tables 2 and 3, under its names and in its order."""

from enum import IntEnum


class Attack(IntEnum):
    """What an attacker can do in one step."""

    do_nothing = 0
    passive_recon = 1
    active_recon = 2
    vuln_search = 3
    explore_service = 4
    exploit = 5
    actions_target = 6


class Measure(IntEnum):
    """What a defender can put in force across the whole site."""

    do_nothing = 0
    monitor_IDS = 1
    monitor_HBSS = 2
    launch_decoy = 3
    ping_responder = 4
    portspoof = 5
    falsify_response = 6
    traffic_control = 7
    TCP_reset = 8
    create_user = 9
    plant_creds = 10
