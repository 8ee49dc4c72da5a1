"""The access level that each route requires. test_access_rules.py fails for a route without an entry."""

from enum import IntEnum
from typing import NamedTuple


class Level(IntEnum):
    """Access levels in ascending order. Each includes the permissions of the lower ones."""

    ANYONE = 0
    SIGNED_IN = 1
    VIEWER = 2  # of the incident
    EXAMINER = 3
    ADMINISTRATOR = 4
    SUPERUSER = 5
    NOBODY = 6


class Rule(NamedTuple):
    read: Level  # GET
    write: Level  # POST
    admits_any_administrator: bool = False  # of any incident; the content is filtered to their incidents


ANYONE, SIGNED_IN, VIEWER, EXAMINER, ADMINISTRATOR, SUPERUSER, NOBODY = Level
ANY_ADMINISTRATOR = Rule(ADMINISTRATOR, ADMINISTRATOR, admits_any_administrator=True)


def assign_rule(rule, route_names):
    """Map each of the space-separated `route_names` to `rule`, which is a Rule or one Level for both methods."""
    if not isinstance(rule, Rule):
        rule = Rule(rule, rule)
    return dict.fromkeys(route_names.split(), rule)


def build_admin_rules(model_label, level, *, admits_any_administrator=False, add=NOBODY, delete=NOBODY):
    """Return the rules for the standard admin routes of `model_label`, which has the form "app_model"."""

    def build_list_rule(list_level):
        return Rule(list_level, list_level, admits_any_administrator and list_level == ADMINISTRATOR)

    prefix = f"admin:{model_label}"
    app_label, _, model_name = model_label.rpartition("_")
    return {
        f"{prefix}_changelist": build_list_rule(level),
        f"{prefix}_add": build_list_rule(add),
        **assign_rule(level, f"{prefix}_change {prefix}_history"),
        **assign_rule(delete, f"{prefix}_delete"),
        f"admin/{app_label}/{model_name}/<path:object_id>/": ANY_ADMINISTRATOR,  # only redirects to the change view
    }


RULES = {
    **assign_rule(ANYONE, "sign-in sign-in-code health"),
    **assign_rule(NOBODY, "first-administrator admin-sign-in admin:login"),  # closed, or redirect to sign-in
    **assign_rule(SIGNED_IN, "sign-out session account notation second-factor"),
    **assign_rule(SIGNED_IN, "worklist worklist-awaiting incidents subjects case-choose-incident"),
    **assign_rule(SUPERUSER, "incident-new office"),
    **assign_rule(SIGNED_IN, "qualifications"),
    **assign_rule(VIEWER, "incident incident-feed incident-log board board-progress"),
    **assign_rule(ADMINISTRATOR, "incident-edit incident-role"),
    **assign_rule(VIEWER, "case case-radiographs case-discussion case-log"),
    **assign_rule(VIEWER, "subject subject-radiographs subject-log"),
    **assign_rule(EXAMINER, "case-new case-edit case-take case-comment job-retry link-fragment unlink-fragment"),
    **assign_rule(VIEWER, "search search-progress candidate-evidence"),
    **assign_rule(EXAMINER, "search-start search-again"),
    **assign_rule(VIEWER, "radiograph radiograph-thumbnail radiograph-display radiograph-samples light-box"),
    **assign_rule(VIEWER, "radiograph-outlined radiograph-export"),
    **assign_rule(EXAMINER, "radiograph-edit radiograph-convert case-outcome case-outcome-undo"),
    **assign_rule(Rule(VIEWER, EXAMINER), "light-box-alignment"),
    **assign_rule(EXAMINER, "radiograph-correct light-box-points concordance-point radiograph-orient match-orient"),
    **assign_rule(EXAMINER, "board-search board-set-aside board-put-back board-duplicate board-overlap"),
    **assign_rule(Rule(VIEWER, EXAMINER), "chart pm-codes am-codes comparison"),
    **assign_rule(EXAMINER, "pm-chart am-chart retire-chart chart-search am-history dental-age"),
    **assign_rule(VIEWER, "exhibit-document"),
    **assign_rule(VIEWER, "choose-subject report snapshot pair-card examination-pdf examination-snapshot"),
    **assign_rule(Rule(VIEWER, EXAMINER), "examination"),
    **assign_rule(EXAMINER, "report-preview examination-preview request-review case-confirm-identity subject-edit"),
    **assign_rule(Rule(EXAMINER, EXAMINER, admits_any_administrator=True), "confirm-identity"),
    **assign_rule(EXAMINER, "overrule send-back withdraw amend drop-amendment dismiss-notices"),
    **assign_rule(VIEWER, "am-exhibits pm-exhibits exhibit-original"),
    **assign_rule(Rule(VIEWER, EXAMINER), "exhibit-sheet scan"),
    **assign_rule(VIEWER, "scan-progress scan-radiographs scan-voxels"),
    **assign_rule(EXAMINER, "am-upload pm-upload exhibit-answer exhibit-retire exhibit-restore"),
    **assign_rule(ANY_ADMINISTRATOR, "admin:index admin:app_list admin:jsi18n admin:logout"),
    **assign_rule(ANY_ADMINISTRATOR, "admin:password_change admin:password_change_done"),
    **assign_rule(NOBODY, "admin:autocomplete admin:view_on_site admin/r/<path:suffix> admin/(?P<url>.*)$"),
    **build_admin_rules("matching_subject", ADMINISTRATOR, admits_any_administrator=True, add=ADMINISTRATOR),
    **assign_rule(ADMINISTRATOR, "admin:matching_subject_merge admin:matching_subject_erase"),
    **build_admin_rules("matching_exhibit", ADMINISTRATOR, admits_any_administrator=True),
    **build_admin_rules("matching_radiograph", ADMINISTRATOR, admits_any_administrator=True),
    **build_admin_rules("matching_erasure", ADMINISTRATOR, admits_any_administrator=True),
    **build_admin_rules("matching_import", ADMINISTRATOR, admits_any_administrator=True, add=ADMINISTRATOR),
    **assign_rule(ADMINISTRATOR, "admin:matching_import_detail admin:matching_import_report"),
    **build_admin_rules("auth_user", SUPERUSER, add=SUPERUSER),
    **assign_rule(SUPERUSER, "admin:auth_user_password_change"),
    **build_admin_rules("axes_accessattempt", SUPERUSER, delete=SUPERUSER),
    **build_admin_rules("axes_accesslog", SUPERUSER, delete=SUPERUSER),
    **build_admin_rules("axes_accessfailurelog", SUPERUSER, delete=SUPERUSER),
    **build_admin_rules("otp_totp_totpdevice", SUPERUSER, add=SUPERUSER, delete=SUPERUSER),
    **assign_rule(NOBODY, "admin:otp_totp_totpdevice_config admin:otp_totp_totpdevice_qrcode"),
}
# Routes that are restricted to the two examiners of a review in progress, or that redirect to sign-in by design.
ROUTES_THAT_MAY_DENY = {"send-back", "withdraw", "sign-out", "admin:logout"}
