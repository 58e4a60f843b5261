package agent

import (
	"context"
	"slices"
	"time"

	"github.com/toolpost/toolpost/internal/agent/convo"
	"github.com/toolpost/toolpost/internal/agent/store"
	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/rawjson"
)

// questionLife keeps a chat that was closed mid-question from holding its run for ever.
const questionLife = 12 * time.Hour

type openQuestion struct {
	convo.Question
	answer chan convo.Answer
}

// ask shows a question and waits for its answer.
func (r *run) ask(ctx context.Context, question convo.Question) (convo.Answer, error) {
	question.ID = store.NewID()
	open := &openQuestion{question, make(chan convo.Answer, 1)}
	l := r.lane
	l.mu.Lock()
	r.questions = append(r.questions, open)
	r.emit(convo.Event{Type: convo.EventQuestion, Question: &open.Question})
	l.announce(r.id)
	l.mu.Unlock()
	defer func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		r.closeQuestion(open)
	}()
	select {
	case answer := <-open.answer:
		return answer, nil
	case <-time.After(questionLife):
		return convo.Answer{Action: convo.Dismiss}, nil
	case <-ctx.Done():
		return convo.Answer{}, ctx.Err()
	}
}

func (r *run) closeQuestion(open *openQuestion) {
	if at := slices.Index(r.questions, open); at >= 0 {
		r.questions = slices.Delete(r.questions, at, at+1)
		r.emit(convo.Event{Type: convo.EventQuestionClosed, Question: &open.Question})
		r.lane.announce(r.id)
	}
}

// Answer settles an open question.
func (a *Agent) Answer(_ context.Context, caller Caller, answer convo.Answer) error {
	if caller.Owner != "" {
		return fault.New(fault.Denied, "only the user answers questions").WithHint("ask them to open the conversation")
	}
	l, err := a.hold(caller, answer.SessionID)
	if err != nil {
		return err
	}
	defer l.release()
	l.mu.Lock()
	defer l.mu.Unlock()
	var questions []*openQuestion
	if l.run != nil {
		questions = l.run.questions
	}
	at := slices.IndexFunc(questions, func(open *openQuestion) bool { return open.ID == answer.QuestionID })
	if at < 0 {
		return fault.New(fault.NotFound, "question %q is not open", answer.QuestionID).WithHint("it was answered, or its call has ended")
	}
	open := questions[at]
	if err := checkAnswer(open.Question, answer); err != nil {
		return err
	}
	l.run.closeQuestion(open)
	open.answer <- answer
	return nil
}

func checkAnswer(question convo.Question, answer convo.Answer) error {
	actions := []convo.Action{convo.Accept, convo.Decline, convo.Dismiss}
	if question.Approval != nil {
		actions = []convo.Action{convo.Dismiss}
		for _, choice := range question.Approval.Choices {
			actions = append(actions, convo.Action(choice))
		}
	}
	if !slices.Contains(actions, answer.Action) {
		return fault.New(fault.Usage, "%q does not answer a question of kind %s", answer.Action, question.Kind).WithHint("use one of %v", actions)
	}
	if !rawjson.IsNull(answer.Content) && answer.Content.Kind() != '{' {
		return fault.New(fault.Usage, "the content of an answer is not an object").WithHint("give the form's values by name")
	}
	return nil
}
