"""What is stored, with its invariants as constraints."""

from matching.models.charts import Chart as Chart
from matching.models.comparisons import Comparison as Comparison
from matching.models.comparisons import Opinion as Opinion
from matching.models.comparisons import Overruling as Overruling
from matching.models.comparisons import Snapshot as Snapshot
from matching.models.conclusions import Conclusion as Conclusion
from matching.models.events import Event as Event
from matching.models.exhibits import Analysis as Analysis
from matching.models.exhibits import Exhibit as Exhibit
from matching.models.exhibits import Radiograph as Radiograph
from matching.models.fragments import Fragment as Fragment
from matching.models.incidents import Incident as Incident
from matching.models.incidents import Membership as Membership
from matching.models.incidents import Role as Role
from matching.models.incidents import Scale as Scale
from matching.models.jobs import Job as Job
from matching.models.jobs import Queue as Queue
from matching.models.people import Case as Case
from matching.models.people import Comment as Comment
from matching.models.people import Sex as Sex
from matching.models.people import Subject as Subject
from matching.models.searches import Candidate as Candidate
from matching.models.searches import Match as Match
from matching.models.searches import Search as Search
